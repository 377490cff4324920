package view

import (
	"cmp"
	"math"
	"slices"

	"assay/internal/result"
)

const (
	mostPlots = 8
	// Past this many, marks and their whiskers would run together, so a line and a band stand for them.
	mostMarks = 40
)

// charts plots the first few cells, those with a step before the others.
func (h *history) charts() []Chart {
	hasStep := func(c *course) bool { return slices.ContainsFunc(c.alike, (*result.PastCell).IsStep) }
	courses := h.courses
	if len(courses) > mostPlots {
		courses = slices.Concat(where(courses, hasStep), where(courses, func(c *course) bool { return !hasStep(c) }))[:mostPlots]
	}
	return nonEmpty(each(courses, h.chart)...)
}

func (h *history) chart(c *course) Chart {
	const mostTicks = 5
	rows, crowded := c.alike, len(c.alike) > mostMarks
	chart := Chart{
		Kind: "history", Title: joined(": ", when(len(h.names) > 1, h.names[c.latest.Cell]), pick(h.isCost(), "Cost at the SLO", h.title)+", with its range"),
		X: Axis{Label: pick(h.order() == "", "commit", "in the order measured"), Tight: true, Reach: []float64{-0.3, float64(len(rows)) - 0.7}},
		Y: Axis{Label: pick(h.isCost(), c.latest.Currency+" per 1,000 requests", h.name), Unit: pick(h.unit == Milliseconds, Milliseconds, "")},
	}
	line, steps := Series{Line: true, Band: crowded}, Series{Name: "a step beyond the noise", Style: 1}
	labelled := worthALabel(rows)
	marks, every := map[*result.PastCell]Mark{}, (len(rows)+mostTicks-1)/mostTicks
	for i, r := range rows {
		mark := h.mark(r, float64(i))
		if marks[r] = mark; i > 0 && r.Follows != rows[i-1] {
			// It is on another branch than the mark before, so its line comes from its own ancestor.
			line.Marks = append(line.Marks, Mark{Y: math.NaN()})
			if from, ok := marks[r.Follows]; ok {
				line.Marks = append(line.Marks, from)
			}
		}
		if r.IsStep() && r.Value != nil {
			step := mark
			step.Label = when(slices.Contains(labelled, r), joined(", ", Change.say(r.Change()), when(h.cause(r) != "speed", h.cause(r))))
			steps.Marks = append(steps.Marks, step)
		} else if r.IsStep() {
			chart.Rules = append(chart.Rules, Rule{At: mark.X, Vertical: true, Label: "lost at " + commitLabel(r.Run)})
		}
		if crowded {
			mark.Tip = ""
		}
		line.Marks = append(line.Marks, mark)
		if (len(rows)-1-i)%every == 0 {
			chart.X.Ticks = append(chart.X.Ticks, Tick{mark.X, cmp.Or(when(r.RunID == h.subject, "this run"), when(isCommit(r.Run.Commit), commitLabel(r.Run)), ShortID(r.RunID))})
		}
	}
	chart.Series = []Series{steps, line}
	has := func(fits func(*result.PastCell) bool) bool { return slices.ContainsFunc(rows, fits) }
	chart.Note = joined(" ",
		when(!crowded && has(func(r *result.PastCell) bool { return r.Value != nil && marks[r].Hollow }), "A hollow mark was not eligible, or was not measured again."),
		when(has(func(r *result.PastCell) bool { return r.Value != nil && !r.HasInterval() }), "Where there is no range, a real step may go unmarked."),
		when(has(func(r *result.PastCell) bool { return r.Value == nil }), "A gap is a run in which the cell held no load, or its requests failed."),
		when(slices.ContainsFunc(c.rows, func(r *result.PastCell) bool { return r.Measured() && r.Terms != c.latest.Terms }),
			"Runs on other terms than the latest, such as another SLO or workload, are not plotted."))
	return chart
}

// worthALabel are the few largest steps, less those that are small beside the first.
func worthALabel(rows []*result.PastCell) []*result.PastCell {
	const most = 4
	steps := largestFirst(where(rows, func(r *result.PastCell) bool { return r.IsStep() && r.Change() != nil }))
	return where(steps[:min(len(steps), most)], func(r *result.PastCell) bool { return stepSize(r) >= stepSize(steps[0])/5 })
}

func (h *history) mark(r *result.PastCell, at float64) Mark {
	scale := pick(h.isCost(), 1000.0, 1)
	return Mark{
		X: at, Y: scale * orNaN(r.Value), Range: []float64{scale * orNaN(r.Low), scale * orNaN(r.High)}, Hollow: !r.Eligible || r.IsCopy(),
		Tip: lines(joined(", ", when(isCommit(r.Run.Commit), commitLabel(r.Run)), "run "+ShortID(r.RunID)), h.sayValue(r), when(r.IsStep(), h.sayStep(r)), h.note(r)),
	}
}
