package demand

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/spec"
)

// Each note is empty if there is nothing to say.

func noteGaps(g grid, rows []row, ends []time.Duration) string {
	var gaps int
	var missing time.Duration
	var first string
	add := func(gap time.Duration, side string, r row) {
		if gap <= 0 {
			return
		}
		if gaps, missing = gaps+1, missing+gap; gaps == 1 {
			first = fmt.Sprintf("%s %q at %s", side, r.written, r.place)
		}
	}
	covered := g.start
	for i, r := range rows {
		add(g.place(r.at)-covered, "before", r)
		covered = ends[i]
	}
	add(g.end-covered, "after", rows[len(rows)-1])
	if gaps == 0 {
		return ""
	}
	return fmt.Sprintf("no row covers %s (%s of the span) in %s, the first %s: that time is taken to have no requests, and is billed",
		words.Length(missing), words.Percent(float64(missing)/float64(g.end-g.start)), words.Plural(gaps, "gap"), first)
}

func noteEdges(hours []spec.DemandHour) string {
	covered := func(h spec.DemandHour) string {
		return words.Length(time.Duration(h.Share * float64(time.Hour)).Round(time.Second))
	}
	var part string
	switch first, last := hours[0], hours[len(hours)-1]; {
	case first.Share < 1 && len(hours) == 1:
		part = covered(first) + " of one hour"
	case first.Share < 1 && last.Share < 1:
		part = covered(first) + " of its first hour and " + covered(last) + " of its last"
	case first.Share < 1:
		part = covered(first) + " of its first hour"
	case last.Share < 1:
		part = covered(last) + " of its last hour"
	default:
		return ""
	}
	return "the file covers only " + part + ": such a part is sized at its own rate, and billed for its own length"
}

// enoughRows is how many it takes for a pattern in them to be no chance.
const enoughRows = 12

// noteLowEdge speaks of a first or last row that an export may have cut short, which its time cannot show.
func (f *file) noteLowEdge(g grid, rows []row) string {
	if f.ratePer != 0 || g.step < time.Hour || len(rows) < enoughRows {
		return ""
	}
	last := len(rows) - 1
	least := slices.MinFunc(rows[1:last], func(a, b row) int { return cmp.Compare(a.value, b.value) }).value
	var places []string
	for _, r := range []row{rows[0], rows[last]} {
		if r.value < least/2 && g.length(r.at) >= g.step {
			places = append(places, r.place)
		}
	}
	if places == nil {
		return ""
	}
	return fmt.Sprintf("the file starts or ends with under half the requests of any row between, at %s: that was read as a whole step; delete a row that the export cut short",
		strings.Join(places, " and "))
}

// noteCounter speaks of values that keep rising, as traffic does not.
func (f *file) noteCounter(rows []row) string {
	if f.ratePer != 0 || len(rows) < enoughRows {
		return ""
	}
	rises := 0
	for i, r := range rows[1:] {
		if r.value < rows[i].value {
			return ""
		} else if r.value > rows[i].value {
			rises++
		}
	}
	if rises < len(rows)/2 {
		return ""
	}
	return fmt.Sprintf("%q never falls, like a running total, but was read as each row's own requests; if it is a counter, save its increases", f.column)
}
