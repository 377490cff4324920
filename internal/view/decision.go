package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func decisionHeading(w *workload) string {
	return "Decision for workload " + w.Name + " (" + w.terms.SLO + ")"
}

// answer says what to deploy.
func answer(w *workload) Block {
	s := summarize(w)
	return Block{Lead: s.Sentence, Tiles: tiles(w), Items: s.Details}
}

// decisionTable is the decision's table. In brief it reads from the peak to the cost at the SLO, and ends with the standing.
func decisionTable(w *workload, briefHeading string) Block {
	caveats, metric, load := decisionCaveats(w), w.terms.limited()[0], w.terms.load()
	t, leavesRoom := &Table{Kind: "decision"}, slices.ContainsFunc(w.Cells, (*result.Cell).LeavesRoom)
	for _, c := range w.Cells {
		w.addRankedRow(t, c,
			text("Standing", standing(c.Standing)).noting(c.Reason).inBriefAs(briefColumn{order: 4}),
			number(w.currency+" per 1,000 requests", RequestCost, c.PerRequest).between(c.PerRequestLow, pick(c.Skipped, nil, c.PerRequestHigh)).
				inBriefAs(briefColumn{head: w.currency + "/1k req", rangeHead: "range", order: 3}),
			number(w.currency+" a "+w.terms.play(), Plain, c.PerSession.Value).inBriefAs(briefColumn{head: "a " + w.terms.play(), order: 3}),
			costChange("Against the baseline", c),
			number("Capacity, "+load.long, Setting, shownLoad(c.CostedLoad())).inBriefAs(briefColumn{head: load.short, order: 2}),
			number("Run it at", Setting, pick(leavesRoom, c.CapacityLoad, nil)).inBriefAs(briefColumn{head: "run at", order: 2}),
			number("Requests an hour", Plain, c.RequestsPerHour),
			number("Quality", Plain, c.QualityScore),
			number("Peak "+w.terms.tokens()+"tokens/s", Plain, c.Peak()).inBrief("peak "+w.terms.tokens()+"tok/s"),
			added(w.terms.atSLO(metric)+" at peak", Milliseconds, c.AtPeakMS(metric)).inBrief(metricWords[metric].key+" at peak"),
			caveatMarks(caveats, c.Name))
	}
	b, notes := abridged(t), contestNotes(w)
	b.Text, b.Caveats = strings.Join(each(notes, func(note string) string { return capital(note) + "." }), " "), caveats
	return b.inBrief(briefHeading, slices.Concat(reasons(w), notes)...)
}

// shownLoad keeps three digits of an estimated rate.
func shownLoad(load *float64) *float64 {
	if load == nil || *load == math.Trunc(*load) {
		return load
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(*load, 'g', 3, 64), 64)
	return &rounded
}

func costChange(head string, c *result.Cell) field {
	if c == nil || c.Baseline {
		return number(head, Change, nil)
	}
	return number(head, Change, c.CostChange).between(c.CostChangeLow, c.CostChangeHigh)
}

func standing(s result.Standing) string {
	return cmp.Or(joined(", ", when(s.Chosen, "chosen"), when(s.OverlapsChosen, "overlaps"), when(s.Dropped.Value, "dropped"), when(s.Reopened.Value, "reopened"),
		when(!s.Eligible && !s.Dropped.Value && !s.Reopened.Value, "ineligible"),
		when(s.Beaten, "beaten"), when(s.Baseline, "baseline"), when(s.Division == "open", "open")), "eligible")
}

// reasons lists the table's small print, but for what the sentence or a note says of every such cell.
func reasons(w *workload) []string {
	var reasons []string
	for _, c := range w.Cells {
		if c.Reason != "" && !needsNoReason(c) {
			reasons = append(reasons, w.names[c.Name]+": "+c.Reason)
		}
	}
	return reasons
}

func needsNoReason(c *result.Cell) bool {
	return c.Beaten && c.Eligible || c.Dropped.Value || c.Reopened.Value || c.Reason == "no capacity: the sweep was not run" || c.SLO == "no SLO"
}

func contestNotes(w *workload) []string {
	var notes []string
	if w.isCut() {
		notes = append(notes, sayCut(w))
	}
	if slices.ContainsFunc(w.field.Cells, func(c *result.Cell) bool { return c.Beaten }) {
		notes = append(notes, "beaten: not confirmed, since it cannot win even at its best; stages.sweep.shortcuts: false confirms every cell")
	}
	if slices.ContainsFunc(w.field.Cells, isDropped) {
		notes = append(notes, "dropped: the race showed that it cannot win even at its best; the table `eliminations` has the trials that prove it")
	}
	if slices.ContainsFunc(w.Cells, (*result.Cell).LeavesRoom) {
		notes = append(notes, "the capacity is the best estimate of where the SLO gives way; the load to run at holds it with 95 % confidence")
	}
	if priced := where(w.Cells, hasCost); priced != nil {
		notes = append(notes, costBasis(priced))
	}
	return notes
}

func costBasis(priced []*result.Cell) string {
	bases := each(priced, func(c *result.Cell) string { return cmp.Or(c.PriceBasis, "declared") })
	slices.Sort(bases)
	return "costs are at " + pick(slices.ContainsFunc(priced, (*result.Cell).LeavesRoom), "capacity", "the load shown") + ", warm, from " + strings.Join(slices.Compact(bases), " and ") +
		" prices at " + Share.say(priced[0].Utilization) + " utilization"
}

func rangeNote(ends string) string {
	return cmp.Or(around("range: ", ends, ""), "no range: a capacity is not confirmed")
}

// tiles are the figures that someone who reads nothing else should take away.
func tiles(w *workload) []Tile {
	c := w.chosen()
	if c == nil {
		return nearestMisses(w)
	}
	money := func(x *float64) string { return around("", Plain.say(x), " "+c.Currency) }
	var tiles []Tile
	if c.CostChange != nil && !c.Baseline {
		tiles = append(tiles, Tile{"Cost against the baseline", words.MoreOrLess(*c.CostChange), rangeNote(changeRange(c))})
	}
	tiles = append(tiles,
		Tile{"Cost per 1,000 requests", RequestCost.say(c.PerRequest) + " " + c.Currency,
			joined("; ", rangeNote(RequestCost.between(c.PerRequestLow, c.PerRequestHigh)), around("", money(c.PerSession.Value), " a "+w.terms.play()))},
		Tile{"Capacity", w.terms.sayLoad(shownLoad(c.CostedLoad())),
			Plain.say(c.RequestsPerHour) + " requests an hour" + when(c.LeavesRoom(), "; run it at "+w.terms.sayLoad(c.CapacityLoad))})
	if c.MonthlySpend != nil {
		note := "for " + Plain.say(c.DemandPerHour) + " requests an hour"
		if c.Replicas != nil {
			note = sayCopies(c) + " " + note
		}
		if baseline := w.baseline(); baseline != nil && !c.Baseline {
			note += around("; the baseline takes ", money(baseline.MonthlySpend), "")
		}
		tiles = append(tiles, Tile{"Cost a month", money(c.MonthlySpend), note})
	}
	return tiles
}

// nearestMisses shows, for each limit that no load met, the lowest figure that was measured.
func nearestMisses(w *workload) []Tile {
	var tiles []Tile
	for _, metric := range w.terms.limited() {
		var best *result.Point
		for _, c := range w.field.Cells {
			for _, p := range swept(c) {
				if ms := p.Latency(metric).AtSLO; ms != nil && (best == nil || *ms < *best.Latency(metric).AtSLO) {
					best = p
				}
			}
		}
		if limit := w.terms.LimitMS(metric); best != nil && limit != nil && *best.Latency(metric).AtSLO > *limit {
			tiles = append(tiles, Tile{"Lowest " + w.terms.atSLO(metric) + " in the sweep", Milliseconds.say(best.Latency(metric).AtSLO),
				w.names[best.Cell] + " at " + w.terms.sayLoad(best.Load) + "; the limit is " + Milliseconds.say(limit)})
		}
	}
	return tiles
}
