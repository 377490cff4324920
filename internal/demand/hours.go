package demand

import (
	"fmt"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/spec"
)

// demand lays out the rows of one workload.
func (f *file) demand(g grid, all []row) (spec.Demand, error) {
	rows, repeats, err := f.withoutRepeats(all)
	if err != nil {
		return spec.Demand{}, err
	}
	ends, err := f.ends(g, rows)
	if err != nil {
		return spec.Demand{}, err
	}
	d := spec.Demand{
		Workload: rows[0].workload, Hours: make([]spec.DemandHour, (g.end+time.Hour-1)/time.Hour),
		Path: f.path, Column: f.column, RatePer: f.ratePer, Start: f.rows[0].written, Step: g.step, Span: g.end - g.start,
	}
	for i := range d.Hours {
		d.Hours[i].Share = overlap(i, g.start, g.end).Hours()
	}
	for i, r := range rows {
		start, end := g.place(r.at), min(ends[i], g.end)
		per := end - start
		if f.ratePer != 0 {
			per = f.ratePer
		}
		for hour := int(start / time.Hour); time.Duration(hour)*time.Hour < end; hour++ {
			h := &d.Hours[hour]
			h.Rate += r.value * (float64(overlap(hour, start, end)) / float64(per)) / h.Share
			h.Burst = max(h.Burst, r.value*(float64(time.Hour)/float64(per)))
		}
	}
	notes := slices.Concat([]string{f.noteCounter(rows), noteGaps(g, rows, ends), repeats, noteEdges(d.Hours), f.noteLowEdge(g, rows)}, f.notes)
	d.Notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	return d, nil
}

// overlap is how much of an hour lies between two times.
func overlap(hour int, start, end time.Duration) time.Duration {
	from := time.Duration(hour) * time.Hour
	return min(end, from+time.Hour) - max(start, from)
}

// withoutRepeats keeps one of the rows that are alike, as where two exports overlap. Two values for one time are an error.
func (f *file) withoutRepeats(all []row) (rows []row, note string, err error) {
	var repeats []row
	for _, r := range all {
		switch last := len(rows) - 1; {
		case last < 0 || !r.at.Equal(rows[last].at):
			rows = append(rows, r)
		case r.value == rows[last].value:
			repeats = append(repeats, r)
		default:
			otherwise := "if the clocks went back, write times with their zone or in UTC"
			if !f.clock.dated() {
				otherwise = `if they are of different days, add a column headed "date"`
			}
			return nil, "", r.errorf("is also at %s, with %s requests there and %s here; add the two up or delete one; %s",
				rows[last].place, words.Exact(rows[last].value), words.Exact(r.value), otherwise)
		}
	}
	if repeats != nil {
		note = fmt.Sprintf("a row that repeats another's time and value was counted once: %s left out, the first at %s", words.Plural(len(repeats), "row"), repeats[0].place)
	}
	return rows, note, nil
}

// ends gives the time at which each row ends. It refuses rows that do not keep to the step.
func (f *file) ends(g grid, rows []row) ([]time.Duration, error) {
	// So many equal gaps in a row are no chance: those rows are sums over a longer step.
	const coarserRun = 6
	ends, run, lastGap := make([]time.Duration, len(rows)), 0, time.Duration(0)
	for i, r := range rows {
		start := g.place(r.at)
		ends[i] = start + g.length(r.at)
		if i == 0 {
			if (r.at.Sub(g.origin) - start).Abs() > g.tolerance() {
				return nil, offStep(g, f.rows[0], r)
			}
			continue
		}
		before := rows[i-1]
		gap := start - ends[i-1]
		// A step of several hours is longer or shorter as the clocks change, whether or not the file shows its zone.
		if g.step > time.Hour && gap.Abs() == time.Hour && (g.step%day == 0 || g.monthly() || zoneChanges(before, r)) && start > g.place(before.at) {
			ends[i-1], gap = start, 0
		}
		if gap < 0 || (r.at.Sub(g.origin)-start).Abs() > g.tolerance() || g.step < day && gap%g.step != 0 && !zoneChanges(before, r) {
			return nil, offStep(g, before, r)
		}
		if run++; gap != lastGap {
			run, lastGap = 1, gap
		}
		if gap > 0 && run == coarserRun && f.Step == 0 {
			return nil, rows[i-run].errorf("begins rows that are %s apart, where most are %s apart; give all rows one step, or confirm with --step that those between are missing",
				words.Length(gap+g.step), words.Length(g.step))
		}
	}
	return ends, nil
}

func offStep(g grid, before, r row) error {
	return r.errorf("is %s after %q at %s, which does not fit the file's step of %s; correct it, give all rows one step, or name the step with --step",
		words.Length(r.at.Sub(before.at)), before.written, before.place, words.Length(g.step))
}

func zoneChanges(a, b row) bool {
	_, from := a.at.Zone()
	_, to := b.at.Zone()
	return from != to
}
