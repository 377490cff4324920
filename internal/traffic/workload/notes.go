package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
	"assay/internal/lib/words"
)

// Warnings are the notes, and the one that a run stores as a flag.
func (w *Workload) Warnings() []string {
	if !w.UnitAssumed {
		return w.Notes
	}
	return append([]string{"the times have no stated unit, and were read as seconds; give it with timeUnit"}, w.Notes...)
}

var (
	realText = &unread.Rule{
		Names: unread.Named(`(system|user)?prompt(text)? system text(input)? input(text)? question messages conversations? turns`),
		Count: func(_ string, v tabular.Value) int {
			return unread.One(strings.Contains(strings.TrimSpace(v.Text), " "))
		},
		Say: "generated text of the rows' lengths is sent in its place; to send the text itself, give the file under prompts",
	}
	constraints = &unread.Rule{
		Names: unread.Named(`tools functions toolchoice responseformat jsonschema guidedjson extra(body)?`), Count: unread.NotZero,
		Say: "a trace's requests carry no tools or settings; put those that all rows share in the serving entry's body",
	}
	cacheHits = &unread.Rule{
		Names: unread.Named(`(num)?cached(input|prompt)?tokens cache(read|creation|write)(input)?tokens promptcachehittokens prefix(id|len|length|tokens)`),
		Count: unread.NotZero,
		Say:   "it is not added to the input, and makes no prompts share a prefix; give the whole input, and hash_ids for what is shared",
	}
	reasoning = &unread.Rule{
		Names: unread.Named(`(reasoning|thinking|thoughts)token(s|count)`), Count: unread.NotZero,
		Say: "it is not added to the output; add it, if the output lengths leave it out",
	}
	promptTimes = &unread.Rule{
		Names: unread.Named(`(timestamp|arrival|arrivaltime|arrivedat)(s|ms|us|ns)?`),
		Say:   "prompts are sent in a seeded order, at the scenario's pace; only a trace's times can be replayed",
	}
)

// surveyTrace looks for what changes a request, and for other columns that could have been read.
func surveyTrace(r *tabular.Reader, o TraceOptions, turns *sessionRows) (*unread.Survey, error) {
	wanted := o.Columns.wanted()
	isInput, isOutput := namesOf(wanted[inputColumn]), namesOf(wanted[outputColumn])
	rules := []*unread.Rule{unread.Nested(func(fields map[string]gjson.Result) bool {
		var input, output bool
		for name, v := range fields {
			input, output = input || isInput(name) && v.Float() > 0, output || isOutput(name) && v.Float() > 0
		}
		return input && output
	}), unread.Weights, reasoning}
	rules = slices.Concat(rules, rival(r, inputColumn, wanted), rival(r, outputColumn, wanted))
	if o.OnlyLengths {
		return unread.New(r, rules...)
	}
	if o.Columns.Time == "" && r.Name(timeColumn) == "" {
		rules = append(rules, &unread.Rule{
			Names: unread.Named(`(t|when|start|offset|(request|req|send|submit|event|enqueue|unix)(time|timestamp|ts)|(received|requested|submitted)at)(s|ms|us|ns)?`),
			Say:   "the trace was read as having no times; if these are its arrivals, name the column with columns.time",
		})
	}
	return unread.New(r, slices.Concat(rules, rival(r, timeColumn, wanted), turns.rules(), []*unread.Rule{
		unread.Parents, unread.Models, unread.Media, constraints, cacheHits, realText,
	})...)
}

// sessionFile has a note if the object around the rows marks them as one session's, as an agent's trace does.
func sessionFile(r *tabular.Reader, rows int) []string {
	marks := func(key string) bool { return key == "hash_id_scope" || unread.Sessions.Names(tabular.Fold(key)) }
	if rows < 2 || !slices.ContainsFunc(r.OuterKeys(), marks) {
		return nil
	}
	return []string{fmt.Sprintf("the %s that are sent belong to one session: %s", words.Plural(rows, "row"), unread.Sessions.Say)}
}

// namesOf matches every name, folded, under which a column is found.
func namesOf(c tabular.Column) func(string) bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(c.Usual, c.Fallback, []string{c.Named}) {
		names[tabular.Fold(name)] = name != ""
	}
	return func(folded string) bool { return names[folded] }
}

// rival is the rule, unless the user chose, for another column that would have been read if this one were not there.
func rival(r *tabular.Reader, column int, wanted []tabular.Column) []*unread.Rule {
	c := wanted[column]
	if c.Named != "" || r.Name(column) == "" {
		return nil
	}
	return []*unread.Rule{{
		Names: namesOf(c),
		Count: func(_ string, v tabular.Value) int {
			used, _ := r.Value(column)
			isNumeric := strings.Trim(v.Text, "0123456789., ") == ""
			return unread.One(v.Text != used.Text && (isNumeric || column == timeColumn && strings.ContainsAny(v.Text, "0123456789")))
		},
		Say: fmt.Sprintf("it differs from %s, which was taken for the %s column; name the right one with %s",
			tabular.Excerpt(strings.TrimSpace(r.Name(column))), c.What, c.Option),
	}}
}
