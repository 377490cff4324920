package demand

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

// The columns of times come first, and from the date on each is finer than the one before.
const (
	timeColumn = iota
	dateColumn
	hourColumn
	minuteColumn
	requestsColumn
	workloadColumn
)

const day = 24 * time.Hour

func (o Options) columns() []tabular.Column {
	inUTC := []string{"", "utc"}
	ofTime := func(what string, usual []string, fallback ...string) tabular.Column {
		return tabular.Column{What: what, Option: "--time", Usual: usual, Fallback: fallback, Optional: true, Either: true}
	}
	withUnit := []string{"", "utc", "s", "sec", "seconds", "ms", "min", "minutes", "h", "hours"}
	times := ofTime("time", crossed([]string{"timestamp", "time", "datetime", "ts", "unix_time", "epoch"}, withUnit),
		crossed([]string{"start", "start_time", "period", "period_start", "interval_start", "window_start", "bucket", "time_bucket", "elapsed", "second"}, withUnit)...)
	times.Named = o.TimeColumn
	rates := crossed([]string{"requests", "req", "queries", "calls"}, []string{"per", ""}, []string{"s", "sec", "second", "min", "minute", "h", "hr", "hour", "day"})
	// Names match without their punctuation, so "req/s" is also "reqs". The unit is read from the name as it is written.
	return []tabular.Column{
		timeColumn:   times,
		dateColumn:   ofTime("date", crossed([]string{"date"}, inUTC), "day", "days"),
		hourColumn:   ofTime("hour", crossed([]string{"hour", "hour_start", "hour_of_day", "hour_index"}, inUTC), "hours", "hr"),
		minuteColumn: ofTime("minute", crossed([]string{"minute"}, inUTC), "minutes"),
		requestsColumn: {
			What: "requests", Option: "--requests", Named: o.RequestsColumn,
			Usual:    []string{"requests", "request_count", "requests_count", "num_requests", "n_requests", "number_of_requests", "total_requests"},
			Fallback: slices.Concat(rates, []string{"rps", "qps", "rpm", "request_rate", "count", "calls", "queries", "hits", "invocations", "demand"}),
		},
		workloadColumn: {What: "workload", Usual: []string{"workload"}, Optional: true},
	}
}

// crossed gives every name that has one part from each list.
func crossed(names []string, parts ...[]string) []string {
	for _, endings := range parts {
		var longer []string
		for _, name := range names {
			for _, ending := range endings {
				longer = append(longer, name+"_"+ending)
			}
		}
		names = longer
	}
	return names
}

var units = map[string]time.Duration{
	"ms": time.Millisecond,
	"s":  time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"day": day, "days": day,
}

var word = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+`)

// wordsOf splits a column's name at its punctuation and its capitals.
func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")))
}

// unitOf is the last unit of time that a column's name has, or zero.
func unitOf(name string) time.Duration {
	for _, w := range slices.Backward(wordsOf(name)) {
		if units[w] != 0 {
			return units[w]
		}
	}
	return 0
}

var rateName = regexp.MustCompile(`(?:^[rq]p|per|^(?:requests|req|queries|calls))(s|sec|second|m|min|minute|h|hr|hour|day)$`)

// rateUnit is the unit of time by which a column's name says that it holds rates. It is zero for counts.
func rateUnit(name string) (time.Duration, error) {
	parts := wordsOf(name)
	for _, candidate := range append([]string{tabular.Fold(strings.ReplaceAll(name, "/", "per"))}, parts...) {
		if m := rateName.FindStringSubmatch(candidate); m != nil && candidate != "reqs" {
			if m[1] == "m" {
				return time.Minute, nil
			}
			return units[m[1]], nil
		}
	}
	if slices.Contains(parts, "rate") || slices.Contains(parts, "irate") {
		return 0, fmt.Errorf("%s does not say in what unit its rates are; %s", tabular.Excerpt(name), ifRates)
	}
	return 0, nil
}

// text is empty for a value that is not in the file's encoding too. Reading that value reports it.
func text(r *tabular.Reader, column int) string {
	v, _ := r.Value(column)
	return strings.TrimSpace(v.Text)
}

func isText(r *tabular.Reader, column int) bool {
	_, err := r.Value(column)
	return err == nil
}
