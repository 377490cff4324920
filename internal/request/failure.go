package request

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Failure is an outcome other than OK, with its reason as yet unredacted.
type Failure struct {
	Outcome Outcome
	Reason  string
}

// Fail makes a Failure.
func Fail(outcome Outcome, reason string) *Failure { return &Failure{outcome, reason} }

func (f *Failure) Error() string { return f.Reason }

// MaxErrorBytes is as much of a server's error as is searched.
const MaxErrorBytes = 64 << 10

// StreamFailure classifies an error that came under a 200, or with no status at all.
func StreamFailure(data []byte) *Failure {
	e := parseServerError(data)
	f := Fail(ServerError, "error in the stream: "+cmp.Or(e.message, "no reason given"))
	switch {
	case slices.Contains(e.codes, "429"), slices.Contains(e.codes, "503"), slices.Contains(e.codes, "529"):
		f.Outcome = Rejected
	case e.says(overflowWording):
		f.Outcome = ContextOverflow
	case e.says(overloadWording):
		f.Outcome = Rejected
	}
	return f
}

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

// StatusFailure classifies a response other than a 200.
func StatusFailure(status int, body []byte) *Failure {
	e := parseServerError(body)
	f := Fail(ServerError, fmt.Sprintf("HTTP %d: %s", status, cmp.Or(e.message, http.StatusText(status))))
	switch {
	case status < 400 || status > 599:
		f.Outcome = Malformed
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded:
		f.Outcome = Rejected
	case e.says(overflowWording):
		f.Outcome = ContextOverflow
	case status < 500:
		f.Outcome = BadRequest
		if e.field != "" {
			f.Reason += " (" + e.field + ")"
		}
	}
	return f
}

// Servers agree on no code for these two conditions, so their wording decides.
// Phrases are in lower case, with a space for each underscore. The word
// "context" alone is not enough: Go servers say "context deadline exceeded".
var (
	overflowWording = []string{
		"context length", "context size", "context window", "context limit", "context shift is disabled",
		"maximum model length", "max model len", "exceeds the maximum allowed length",
		"prompt is too long", "prompt too long", "input is too long", "input is too large",
		"tokens is too large", "tokens) is too large", "tokens' is too large", "max tokens must be at least 1, got -",
		"`max new tokens` must be <=", "`inputs` must have less than", "input tokens exceed",
	}
	overloadWording = []string{
		"overload", "too many requests", "rate limit", "queue is full", "queue full", "at capacity",
		"server busy", "server is busy", "maximum pending requests",
		"no slot available", "unavailable error", "service unavailable",
	}
)

// serverError is a server's error, whichever shape it came in.
type serverError struct {
	message string
	field   string
	codes   []string
}

func parseServerError(body []byte) serverError {
	text := strings.TrimSpace(string(body[:min(len(body), MaxErrorBytes)]))
	if !gjson.Valid(text) {
		return serverError{message: text}
	}
	root := gjson.Parse(text)
	var e serverError
	// Only these members are searched: the rest of an error may echo the prompt.
	for _, node := range []gjson.Result{root.Get("error"), root.Get("choices.0.error"), root.Get("detail.0"), root.Get("detail"), root} {
		for _, message := range []gjson.Result{node, node.Get("message"), node.Get("msg")} {
			e.message = cmp.Or(e.message, message.Str)
		}
		for _, name := range []string{"code", "type", "error_type", "status", "status_code", "http_status_code"} {
			if code := node.Get(name).String(); code != "" {
				e.codes = append(e.codes, code)
			}
		}
	}
	e.message = cmp.Or(e.message, text)
	// Validators name the refused field beside a message that does not.
	for _, path := range []string{"error.param", "param", "detail.0.loc.1"} {
		if field := root.Get(path).Str; !strings.Contains(e.message, field) {
			e.field = field
		}
	}
	return e
}

func (e serverError) says(wording []string) bool {
	text := strings.ReplaceAll(strings.ToLower(e.message+"\n"+strings.Join(e.codes, "\n")), "_", " ")
	return slices.ContainsFunc(wording, func(phrase string) bool { return strings.Contains(text, phrase) })
}
