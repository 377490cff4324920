package demand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"assay/internal/lib/words"
)

const (
	year     = 365*day + 6*time.Hour
	mostSpan = 10 * year
)

// grid is the regular steps on which a file's rows lie. Its times count from the start of the first hour.
type grid struct {
	origin time.Time
	step   time.Duration
	// A row's time is rounded to a grain from the anchor, since a job that logs each hour runs a little late.
	anchor, grain time.Duration
	// start and end bound the span. The first row starts between two grains if an export began there.
	start, end time.Duration
}

func (f *file) grid() (g grid, err error) {
	times := slices.CompactFunc(slices.Clone(f.rows), func(a, b row) bool { return a.at.Equal(b.at) })
	first, last := times[0], times[len(times)-1]
	if g.step, err = f.step(times); err != nil {
		return g, err
	}
	if err := checkSpan(times, g.step); err != nil {
		return g, err
	}
	// Days and months differ in length, by whole hours.
	if g.grain = g.step; g.step%time.Hour == 0 {
		g.grain = time.Hour
	}
	anchor := first.at
	cutShort := len(times) > 2 && f.clock.dated() && times[1].at.Sub(first.at) < g.grain && !g.isOnTheClock(first.at) && g.isOnTheClock(times[1].at)
	if cutShort {
		anchor = times[1].at
	}
	if g.isOnTheClock(anchor) {
		anchor = anchor.Add(sinceMidnight(anchor).Round(g.grain) - sinceMidnight(anchor))
	}
	begin := anchor
	if cutShort {
		begin = first.at
	}
	// Finer rows are summed by the hours of the clock. Others keep their own edges, so that no peak is shared between two hours.
	if g.origin = begin; g.step < time.Hour || cutShort {
		g.origin = begin.Add(-sinceMidnight(begin) % time.Hour)
	}
	g.anchor, g.start = anchor.Sub(g.origin), begin.Sub(g.origin)
	g.end = g.place(last.at) + g.length(last.at)
	return g, nil
}

func sinceMidnight(t time.Time) time.Duration {
	y, m, d := t.Date()
	return t.Sub(time.Date(y, m, d, 0, 0, 0, 0, t.Location()))
}

func (g grid) tolerance() time.Duration { return g.grain / 10 }

// isOnTheClock allows for seconds only: rows that are minutes off the clock were meant to be.
func (g grid) isOnTheClock(t time.Time) bool {
	since := sinceMidnight(t)
	return day%g.grain == 0 && (since-since.Round(g.grain)).Abs() < min(g.tolerance(), time.Minute)
}

// place is where a row with this time starts.
func (g grid) place(t time.Time) time.Duration {
	since := t.Sub(g.origin)
	if g.start < g.anchor && since == g.start {
		return since
	}
	return g.anchor + (since - g.anchor).Round(g.grain)
}

func (g grid) monthly() bool { return g.step >= 28*day-time.Hour && g.step <= 31*day+time.Hour }

// length is how long a row with this time lasts.
func (g grid) length(t time.Time) time.Duration {
	switch {
	case g.place(t) < g.anchor:
		return g.anchor - g.start
	case g.monthly() && t.Day() == 1:
		return t.AddDate(0, 1, 0).Sub(t)
	}
	return g.step
}

// step is the commonest time between rows, unless it was given.
func (f *file) step(times []row) (time.Duration, error) {
	switch {
	case f.Step != 0:
		return f.Step, nil
	case len(times) == 1 && f.clock.parts[len(f.clock.parts)-1].column == hourColumn:
		return time.Hour, nil
	case len(times) == 1:
		return 0, times[0].errorf("is the only one, so nothing shows how long a row lasts; say so with --step, such as --step 1h")
	}
	step, share := commonestGap(times, func(time.Duration) time.Duration { return time.Second })
	if share <= 0.5 {
		step, _ = commonestGap(times, func(gap time.Duration) time.Duration {
			if gap >= 4*time.Minute {
				return time.Minute
			}
			return time.Second
		})
	}
	if step == 0 {
		return 0, fmt.Errorf("%s has most of its rows under a second apart, as a log of single requests has; sum them by the minute or the hour", f.path)
	}
	return step, nil
}

// commonestGap gives the shortest of those that are equally common, and its share of all gaps.
func commonestGap(times []row, precision func(gap time.Duration) time.Duration) (time.Duration, float64) {
	seen := map[time.Duration]int{}
	for i, r := range times[1:] {
		gap := r.at.Sub(times[i].at)
		seen[gap.Round(precision(gap))]++
	}
	gap := slices.MaxFunc(slices.Collect(maps.Keys(seen)), func(a, b time.Duration) int { return cmp.Or(cmp.Compare(seen[a], seen[b]), cmp.Compare(b, a)) })
	return gap, float64(seen[gap]) / float64(len(times)-1)
}

// checkSpan refuses a wild time, which would bill for all the empty hours between it and the rest.
func checkSpan(times []row, step time.Duration) error {
	span, widest, after := times[len(times)-1].at.Sub(times[0].at), time.Duration(0), 0
	for i, r := range times[1:] {
		if gap := r.at.Sub(times[i].at); gap > widest {
			widest, after = gap, i+1
		}
	}
	if widest > max(7*day, 3*step, span-widest) {
		wild, near := times[after], times[after-1]
		if after <= len(times)/2 {
			wild, near = near, wild
		}
		return wild.errorf("is %s from the next row, %q at %s, which is longer than the rest of the file; correct it, delete the row, or fill the gap",
			words.Length(widest.Round(day)), near.written, near.place)
	}
	if span > mostSpan || span+step > mostSpan+day {
		return times[len(times)-1].errorf("ends a span of over 10 years from %q; correct it, or keep fewer rows", times[0].written)
	}
	return nil
}
