package view

import (
	"cmp"
	"math"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func qualityEvidence(w *workload) Block {
	caveats, t := caveatsOn(w, "quality"), &Table{Kind: "quality"}
	var scores []result.Score
	for _, c := range w.Cells {
		scores = append(scores, c.Scores...)
		for _, s := range c.Scores {
			w.addRow(t, c,
				text("Set", s.Set).inBrief("set"),
				count("Items", &s.Items),
				number("Score, with its 95 % interval", Plain, s.Score).between(s.Low, s.High).inBriefAs(briefColumn{head: "score", rangeHead: "95 % interval"}),
				number("Floor", Plain, s.Floor).inBrief("floor"),
				overFloor(s),
				text("Verdict", floorVerdict(s)).inBrief("verdict"),
				count("More items to settle it", s.MoreItems.Value).inBrief("more items"),
				text("Against the baseline", spaced(s.AgainstBaseline)).inBrief("vs baseline"),
				number("At", w.terms.requestLoad().unit, s.Load),
				number("e2e p95", Milliseconds, s.E2EP95MS).inBrief("e2e p95"),
				caveatMarks(caveats, c.Name))
		}
	}
	note := when(slices.ContainsFunc(scores, isUndecided), undecidedNote)
	b := abridged(t)
	b.Text = around("", capital(note), ".")
	b = b.inBrief("Quality", where([]string{note}, func(note string) bool { return note != "" })...)
	for set, scores := range groups(scores, func(s result.Score) string { return s.Set }) {
		floor := find(scores, func(s result.Score) bool { return s.Floor != nil }).Floor
		b.Charts = append(b.Charts, nonEmpty(qualityByLatency(w, set, floor))...)
	}
	b.Caveats = caveats
	return b
}

const undecidedNote = "undecided: too few items to show that it is over its floor or under it, so it has not failed, but is not eligible"

func isUndecided(s result.Score) bool { return s.Verdict.Value == "undecided" }

func missesFloor(s result.Score) bool { return s.Passed != nil && !*s.Passed }

// floorVerdict words the two results of method 1 as today's.
func floorVerdict(s result.Score) string {
	if s.Passed != nil && (s.Score == nil || s.Floor == nil) {
		return pick(s.Score == nil, "no score", "no baseline score")
	}
	return cmp.Or(s.Verdict.Value, when(s.Passed != nil, pick(missesFloor(s), "fail", "pass")))
}

func overFloor(s result.Score) field {
	var gap *float64
	if s.Verdict.Value != "" {
		// Rounding keeps a score that is at its floor from showing the arithmetic's last bit.
		gap = new(math.Round(1e12*(orNaN(s.Score)-orNaN(s.Floor))) / 1e12)
	}
	f := number("Over the floor by, with one-sided 95 % bounds", Plain, gap).inBriefAs(briefColumn{head: "over by", rangeHead: "bounds"})
	// The baseline's gap to a share of its own score is exact.
	return pick(orNaN(s.GapLow.Value) < orNaN(s.GapHigh.Value), f.between(s.GapLow.Value, s.GapHigh.Value), f)
}

func qualityByLatency(w *workload, set string, floor *float64) Chart {
	chart := Chart{
		Kind: "quality", Title: "Quality against latency: " + set,
		Note: "Bars are 95 % intervals. " + pick(floor != nil, "A hollow mark has not passed the floor, which has a test of its own.", "No floor was set."),
		X:    timeAxis("e2e p95 while answering"), Y: Axis{Label: "score", Tight: true},
		Rules: []Rule{{At: orNaN(floor), Label: "floor " + Plain.say(floor), Good: 1}},
	}
	for _, c := range w.featuredFirst() {
		series := w.series(c)
		for _, s := range where(c.Scores, func(s result.Score) bool { return s.Set == set && s.Score != nil }) {
			series.Marks = append(series.Marks, Mark{
				X: orNaN(s.E2EP95MS), Y: *s.Score, Range: pick(w.isFeatured(c.Name), []float64{orNaN(s.Low), orNaN(s.High)}, nil), Hollow: missesFloor(s),
				Tip: lines(w.names[c.Name]+" at "+w.terms.requestLoad().unit.say(s.Load), "score "+Plain.withRange(s.Score, s.Low, s.High),
					"e2e p95 "+Milliseconds.say(s.E2EP95MS), words.Count(s.Items)+" items"),
			})
		}
		chart.Series = append(chart.Series, series)
	}
	return chart
}
