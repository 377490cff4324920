package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"assay/internal/result"
)

func decisionHeading(w *workload) string {
	return "Decision for workload " + w.Name + " (" + w.terms.SLO + ")"
}

// decisionTable has every note that a row of it needs.
func decisionTable(w *workload) Block {
	caveats, notes := decisionCaveats(w), contestNotes(w)
	b := abridged(decisionRowsOf(w, caveats))
	b.Text, b.Caveats = strings.Join(each(notes, func(note string) string { return capital(note) + "." }), " "), caveats
	return b.inBrief("", slices.Concat(reasons(w), notes)...)
}

// decisionRowsOf reads in brief from what a cell holds, past its peak, to what it costs, and ends with its standing.
func decisionRowsOf(w *workload, caveats []CaveatGroup) *Table {
	load, binding := w.terms.load(), w.bindingLimits()
	t, leavesRoom := &Table{Kind: "decision"}, slices.ContainsFunc(w.Cells, (*result.Cell).LeavesRoom)
	for _, c := range w.Cells {
		capacity := number("Capacity, "+load.long, Setting, shownLoad(c.CostedLoad()))
		fields := []field{
			text("Standing", standing(c.Standing)).noting(c.Reason).inBriefAs(briefColumn{order: 4}),
			number(w.currency+" per 1,000 requests", RequestCost, c.PerRequest).between(c.PerRequestLow, pick(c.Skipped, nil, c.PerRequestHigh)).
				inBriefAs(briefColumn{head: w.currency + "/1k req", rangeHead: "range", order: 2}),
			number(w.currency+" a "+w.terms.play(), Plain, c.PerSession.Value).inBriefAs(briefColumn{head: "a " + w.terms.play(), order: 3, spare: 4}),
			number(w.currency+" a month", Plain, c.MonthlySpend).inBriefAs(briefColumn{head: "a month", order: 3, spare: 2}),
			w.againstBaseline(c).field(changeHead(w.hasDemand())),
			pick(leavesRoom, capacity.inBriefAs(briefColumn{head: "capacity", order: 1, spare: 5}), capacity),
			number("Requests an hour", Plain, c.RequestsPerHour),
			number("Measured at", Setting, c.Reached.Load).noting(when(c.CapacityLoad == nil && c.Reached.Load != nil, "no capacity")).
				inBrief(pick(load.unit == ArrivalRate, "offered", load.short)),
			number("Requests/s there", Plain, c.Reached.RequestsPerS).inBrief("req/s"),
		}
		for _, m := range binding {
			fields = append(fields, number(w.terms.atSLO(m)+" there", Milliseconds, c.Reached.LatencyMS(m)).inBrief(metricWords[m].key+" "+w.terms.percentile()))
		}
		w.addRankedRow(t, c, append(fields,
			number("Quality", Plain, c.QualityScore),
			number("Peak "+w.terms.tokens()+"tokens/s", Plain, c.Peak()).inBriefAs(briefColumn{head: "peak " + w.terms.tokens() + "tok/s", order: 1, spare: 3}),
			added(w.terms.atSLO(binding[0])+" at peak", Milliseconds, c.AtPeakMS(binding[0])),
			caveatMarks(caveats, c.Name))...)
	}
	return t
}

// bindingLimit is the metric that is nearest its limit, or furthest past it, at the load that a cell's row names.
func (t terms) bindingLimit(c *result.Cell) result.Metric {
	return slices.MaxFunc(t.limited(), func(a, b result.Metric) int { return cmp.Compare(t.strain(c, a), t.strain(c, b)) })
}

// strain is a latency as a share of its limit. Without both it is NaN, which cmp puts before any number.
func (t terms) strain(c *result.Cell, m result.Metric) float64 {
	return orNaN(c.Reached.LatencyMS(m)) / orNaN(t.LimitMS(m))
}

// bindingLimits lists each metric that binds a cell that is shown, the first cell's first.
func (w *workload) bindingLimits() []result.Metric {
	binding := []result.Metric{w.terms.bindingLimit(w.Cells[0])}
	for _, c := range w.Cells {
		if m := w.terms.bindingLimit(c); c.Reached.LatencyMS(m) != nil && !slices.Contains(binding, m) {
			binding = append(binding, m)
		}
	}
	return binding
}

// shownLoad keeps three digits of an estimated rate.
func shownLoad(load *float64) *float64 {
	if load == nil || *load == math.Trunc(*load) {
		return load
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(*load, 'g', 3, 64), 64)
	return &rounded
}

func standing(s result.Standing) string {
	return cmp.Or(joined(", ", when(s.Chosen, "chosen"), when(s.OverlapsChosen, "overlaps"), when(s.Dropped.Value, "dropped"), when(s.Reopened.Value, "reopened"),
		when(!s.Eligible && !s.Dropped.Value && !s.Reopened.Value, "ineligible"),
		when(s.Beaten, "beaten"), when(s.Baseline, "baseline"), when(s.Division == "open", "open")), "eligible")
}

// reasons lists the table's small print, each once, but for what the sentence, a caveat or a note says of every such cell.
func reasons(w *workload) []string {
	var reasons []string
	told := where(w.Cells, func(c *result.Cell) bool {
		return c.Reason != "" && !needsNoReason(c) && c.Status != "error" && c.Reason != "no price, so not ranked"
	})
	for reason, cells := range groups(told, func(c *result.Cell) string { return c.Reason }) {
		reasons = append(reasons, w.names.caveatLine(reason, each(cells, cellName)))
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
		notes = append(notes, "the capacity is the best estimate of where the SLO gives way; requests/s and latency were measured at the load to run at, which holds it with 95 % confidence")
	}
	if note := sayBestLoad(w); note != "" {
		notes = append(notes, note)
	}
	if priced := where(w.Cells, hasCost); priced != nil {
		notes = append(notes, costBasis(priced))
	}
	return notes
}

// sayBestLoad keeps the load in the row of a cell with no capacity from being taken for one.
func sayBestLoad(w *workload) string {
	sought := slices.ContainsFunc(w.Cells, func(c *result.Cell) bool { return c.Swept }) && !w.terms.NoSLO
	return when(sought && slices.ContainsFunc(w.Cells, func(c *result.Cell) bool { return c.CapacityLoad == nil && c.Reached.Load != nil }),
		"a cell with no capacity is shown at the load at which it did best")
}

func costBasis(priced []*result.Cell) string {
	bases := each(priced, func(c *result.Cell) string { return cmp.Or(c.PriceBasis, "declared") })
	slices.Sort(bases)
	return "costs are at " + pick(slices.ContainsFunc(priced, (*result.Cell).LeavesRoom), "the estimated capacity", "the load shown") + ", warm, from " + strings.Join(slices.Compact(bases), " and ") +
		" prices at " + Share.say(priced[0].Utilization) + " utilization"
}

func rangeNote(ends string) string {
	return cmp.Or(around("range: ", ends, ""), "no range: a capacity is not confirmed")
}

// tiles are the figures that someone who reads nothing else should take away.
func tiles(w *workload) []Tile {
	c := w.chosen()
	if d := contestOf(w); c == nil && d.any(isEligible) {
		return []Tile{capacityTile(w, d.highestCapacity())}
	} else if c == nil {
		return nearestMisses(w)
	}
	money := func(x *float64) string { return around("", Plain.say(x), " "+c.Currency) }
	var tiles []Tile
	if change := w.againstBaseline(c); change.share != nil {
		tiles = append(tiles, Tile{changeHead(w.hasDemand()), change.String(), change.note()})
	}
	tiles = append(tiles,
		Tile{"Cost per 1,000 requests", RequestCost.say(c.PerRequest) + " " + c.Currency,
			joined("; ", rangeNote(RequestCost.between(c.PerRequestLow, c.PerRequestHigh)), around("", money(c.PerSession.Value), " a "+w.terms.play()))},
		capacityTile(w, c))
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

func capacityTile(w *workload, c *result.Cell) Tile {
	return Tile{"Capacity", w.terms.sayLoad(shownLoad(c.CostedLoad())),
		Plain.say(c.RequestsPerHour) + " requests an hour" + when(c.LeavesRoom(), "; run it at "+w.terms.sayLoad(c.CapacityLoad))}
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
