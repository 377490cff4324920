package unread

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
)

// These rules hold for any file with a row for each request.
var (
	Sessions = &Rule{
		Names: Named(`(session|conversation|conv|chat|thread|dialog|dialogue|trace)(id|uuid|key) session`),
		Noun:  "session", Distinct: true, When: func(t Tally) bool { return t.Count < t.Rows },
		Say: "each row is sent apart, as it stands, and does not wait for its session's earlier turns",
	}
	Parents = &Rule{
		Names: Named(`parent(chat|request|span|message|turn|session)?ids? previous(response|request)id dependson waitfor`),
		Count: func(_ string, v tabular.Value) int { return One(number(v) != -1) },
		Say:   "each row is sent apart, and does not wait for the request that it follows in its session",
	}
	Pauses = &Rule{
		Names: Named(`(delay|think|thinktime|pause)(s|ms|sec|seconds)?`), Count: NotZero,
		Say: "these pauses are not kept",
	}
	Models = &Rule{
		Names: Named(`model(name|id)? (lora|adapter)(name|id)?`),
		Noun:  "model", Distinct: true, When: Varies,
		Say: "every row is sent to the cell's one model; to measure them apart, give each a file",
	}
	Media = &Rule{
		Names: Named(`(num|n|input)?(image|img|audio|video)s?(url|path|file|data|base64|tokens|count)?s?\d* attachments`), Count: NotZero,
		Say: "only text is sent, so the work on images, sound and video is in no figure",
	}
	Weights = &Rule{
		Names: Named(`weights? count frequency (num|n)requests requestcount`), Distinct: true, When: Varies,
		Say: "each row counts as one request; repeat a row to give it more weight",
	}
)

// Varies is the When of a Distinct rule under which one value for the whole file is harmless.
func Varies(t Tally) bool { return t.Count > 1 }

// NotZero is the Count of a rule under which 0 and false mean that there is none.
func NotZero(_ string, v tabular.Value) int {
	return One(number(v) != 0 && !slices.Contains([]string{"false", "no", "none", "nan", "na"}, tabular.Fold(v.Text)))
}

// One counts a value once if it holds the thing.
func One(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// number is 1 for what is not a number.
func number(v tabular.Value) float64 {
	if x, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(v.Text), ",", ".", 1), 64); err == nil {
		return x
	}
	return 1
}

// mostDepth bounds a search that reads a value again for each level that it lies in.
const mostDepth = 32

// Nested is the rule for requests in a list inside a row, down to mostDepth. isRequest is given an object's fields, by folded name.
func Nested(isRequest func(fields map[string]gjson.Result) bool) *Rule {
	var count func(v gjson.Result, listed bool, depth int) int
	count = func(v gjson.Result, listed bool, depth int) (n int) {
		if v.Type != gjson.JSON || depth > mostDepth {
			return 0
		}
		if listed && v.IsObject() {
			fields := map[string]gjson.Result{}
			for key, value := range v.ForEach {
				fields[tabular.Fold(key.Str)] = value
			}
			// An object inside a request, such as its usage, describes the same request.
			if isRequest(fields) {
				n, listed = 1, false
			}
		}
		for _, inner := range v.ForEach {
			n += count(inner, listed || v.IsArray(), depth+1)
		}
		return n
	}
	return &Rule{
		Names: func(string) bool { return true }, Noun: "nested request",
		Count: func(_ string, v tabular.Value) int {
			if !strings.ContainsAny(v.Text[:1], "[{") || !gjson.Valid(v.Text) {
				return 0
			}
			return count(gjson.Parse(v.Text), false, 0)
		},
		Say: "they are not sent, so that work, such as a sub-agent's, is in no figure; give each a row of its own",
	}
}
