package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// Row is one row of a query's result, by column name. A column that a run lacks reads as null.
type Row map[string]any

// Query runs one SELECT.
type Query func(sql string) ([]Row, error)

// reader keeps the first error, so that a page is built without a check at every query.
type reader struct {
	query Query
	err   error
}

func (d *reader) rows(sql string) []Row {
	if d.err != nil {
		return nil
	}
	rows, err := d.query(sql)
	d.err = cmp.Or(d.err, err)
	return rows
}

func (r Row) text(column string) string {
	text, _ := r[column].(string)
	return text
}

func (r Row) is(column string) bool { return r[column] == true }

// number is NaN for a null, which no chart draws.
func (r Row) number(column string) float64 {
	switch x := r[column].(type) {
	case int64:
		return float64(x)
	case float64:
		return x
	}
	return math.NaN()
}

func (r Row) has(column string) bool { return !math.IsNaN(r.number(column)) }

// say words a number, or gives "" for a null.
func (r Row) say(column string, say func(float64) string) string {
	if !r.has(column) {
		return ""
	}
	return say(r.number(column))
}

func (r Row) between(low, high string, say func(float64) string) string {
	if !r.has(low) || !r.has(high) {
		return ""
	}
	return r.say(low, say) + " to " + r.say(high, say)
}

// span is a range for a chart.
func (r Row) span(low, high string, scale float64) []float64 {
	return []float64{scale * r.number(low), scale * r.number(high)}
}

func where(rows []Row, keep func(Row) bool) []Row {
	var kept []Row
	for _, r := range rows {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func with(rows []Row, column string, value any) []Row {
	return where(rows, func(r Row) bool { return r[column] == value })
}

func having(rows []Row, column string) []Row {
	return where(rows, func(r Row) bool { return r.has(column) })
}

// first is a row of nulls if there is none.
func first(rows []Row) Row {
	if len(rows) == 0 {
		return nil
	}
	return rows[0]
}

// distinct lists a column's texts in the order of their first appearance.
func distinct(rows []Row, column string) []string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, r := range rows {
		if text := r.text(column); !seen[text] {
			texts, seen[text] = append(texts, text), true
		}
	}
	return texts
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func lines(parts ...string) string { return joined("\n", parts...) }

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

func capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func count(n float64) string { return words.Count(int64(math.Round(n))) }

func signed(change float64) string {
	return pick(change < 0, "−", "+") + words.Percent(math.Abs(change))
}

func timeAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Log: true, Say: func(ms float64) string {
		return pick(ms >= 1000, chart.Number(ms/1000)+" s", chart.Number(ms)+" ms")
	}}
}

func shareAxis(label string) chart.Axis {
	return chart.Axis{Label: label, Say: func(share float64) string { return chart.Number(100*share) + " %" }}
}
