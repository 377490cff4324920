package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// breakEvensSaid is how many prices a workload's lines give.
const breakEvensSaid = 4

// OfWhatIf is a run's conclusion under other terms, or in full its page. It opens with the terms, and with what the run itself chose.
func OfWhatIf(w *result.WhatIf, full bool) Page {
	s := supposition{w, allNames(w.Run)}
	opening := Block{Lead: joined(" ", s.changes(), s.ownChoices())}.inBrief("")
	var doubts, prices []string
	for _, workload := range w.Workloads {
		doubts, prices = append(doubts, s.doubts(workload)...), append(prices, s.breakEvens(workload)...)
	}
	breakEvens := Block{Lead: when(prices != nil, "The winner changes if one price by the hour moves:"), Items: prices}.inBrief("")
	if full {
		page := OfRun(Run{Run: w.Run, Full: true})
		opening.Items = doubts
		page.Sections[0].Blocks = slices.Concat([]Block{opening}, page.Sections[0].Blocks, []Block{breakEvens})
		return page
	}
	page := Conclusion(w.Run)
	blocks := page.Sections[0].Blocks
	// `assay show` would give the evidence under the run's own terms.
	last := &blocks[len(blocks)-1]
	rest, _, _ := strings.Cut(last.Text, "assay show")
	last.Text = ""
	if len(w.Workloads) == 1 {
		blocks[0].Items = append(doubts, blocks[0].Items...)
	} else {
		opening.Items = doubts
	}
	page.Sections[0].Blocks = slices.Concat([]Block{opening}, blocks, []Block{breakEvens, Block{Text: rest + "add --full"}.inBrief("")})
	return page
}

type supposition struct {
	*result.WhatIf
	names shortNames
}

// changes names each term that differs once, however many cells have it.
func (s supposition) changes() string {
	var prices, slos []string
	add := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	var utilization string
	for i, now := range s.Terms {
		was := s.OwnTerms[i]
		if now.PerHour != nil && !same(now.PerHour, was.PerHour) {
			add(&prices, fmt.Sprintf("%s at %s %s an hour (the run had %s)", now.Hardware, words.Exact(*now.PerHour), now.Currency, cmp.Or(sayHourly(was.PerHour), "no price")))
		}
		if now.SLO != was.SLO {
			add(&slos, fmt.Sprintf("%s (the run had %s)", now.SLO, was.SLO))
		}
		if now.Utilization != was.Utilization {
			utilization = fmt.Sprintf("a utilization of %s (the run had %s)", words.Exact(now.Utilization), words.Exact(was.Utilization))
		}
	}
	changes := slices.Concat(prices, slos, said(utilization))
	if len(changes) == 0 {
		return "These are the run's own terms."
	}
	return "What if: " + strings.Join(words.AtMost(changes, 8), "; ") + "."
}

// sayHourly keeps the digits that a person would have typed, and rounds a price that was worked out.
func sayHourly(price *float64) string {
	if price == nil {
		return ""
	}
	return pick(len(words.Exact(*price)) <= 7, words.Exact(*price), words.Figure(*price))
}

func (s supposition) ownChoices() string {
	if slices.EqualFunc(s.Terms, s.OwnTerms, func(a, b result.CellTerms) bool {
		return a.SLO == b.SLO && a.Utilization == b.Utilization && (a.PerHour == nil || same(a.PerHour, b.PerHour))
	}) || slices.ContainsFunc(s.Workloads, func(w *result.Workload) bool { return slices.ContainsFunc(w.Cells, isUnfinishedCell) }) {
		return ""
	}
	choices := each(s.OwnChoices, func(c result.Choice) string {
		return s.names[c.Cell] + when(len(s.OwnChoices) == 1, ", at "+perThousand(c.PerRequest, c.Currency))
	})
	return "The run itself chose " + cmp.Or(strings.Join(words.AtMost(choices, 6), ", "), "no cell") + "."
}

// doubts say where a new SLO leads outside what was measured.
func (s supposition) doubts(w *result.Workload) []string {
	if i := slices.IndexFunc(s.Terms, func(t result.CellTerms) bool { return t.Workload == w.Name }); s.Terms[i].SLO == s.OwnTerms[i].SLO {
		return nil
	}
	edges := where(s.Edges, func(e result.Edge) bool { return s.Cell(e.Cell).Workload == w.Name })
	list := func(fits func(result.Edge) bool) string {
		return s.names.list(each(where(edges, fits), func(e result.Edge) string { return e.Cell }), 4)
	}
	leader := w.Cells[0]
	return said(
		s.sayEdge(leader, find(edges, func(e result.Edge) bool { return e.Cell == leader.Name })),
		around("At a load that was not measured, these could be cheaper than the chosen cell: ", list(func(e result.Edge) bool { return e.MayWin }), "."),
		around("These miss the SLO at the lowest load that was measured, and may meet it at a lower one: ",
			list(func(e result.Edge) bool { return !leader.Chosen && e.Wide && e.Passed == nil }), "."),
		around("Trials that were cut short for missing the run's SLO cannot be judged under another, and are left out for ",
			list(func(e result.Edge) bool { return e.Unjudged > 0 }), "."),
	)
}

func (s supposition) sayEdge(c *result.Cell, e result.Edge) string {
	load := terms{c.Terms}.sayLoad
	switch {
	case !e.Wide || e.Passed == nil || !c.Eligible:
		return ""
	case e.Missed != nil:
		return fmt.Sprintf("%s meets this SLO at %s and misses it at %s, so its capacity may lie anywhere between%s.",
			s.names[c.Name], load(e.Passed), load(e.Missed), when(c.PricePerHour != nil, ", and its cost be lower"))
	case slices.ContainsFunc(s.Caveats, func(v result.Caveat) bool { return v.Cell == c.Name && v.Kind == "highest_passes" }):
		return ""
	}
	return fmt.Sprintf("%s meets this SLO at %s, the highest load measured, so its capacity may be higher.", s.names[c.Name], load(e.Passed))
}

// breakEvens come in the order of their table: the winner's hardware, and then the cheapest.
func (s supposition) breakEvens(w *result.Workload) []string {
	all := each(where(s.BreakEvens, func(b result.WinnerChange) bool { return b.Workload == w.Name }), func(b result.WinnerChange) string {
		return fmt.Sprintf("%s %s %s %s (%s): %s", b.Hardware, b.Direction, words.Exact(beyond(b)), w.Cells[0].Currency,
			pick(b.Present == nil, "it has no price", "now "+sayHourly(b.Present)), s.names[b.Cell])
	})
	if len(all) > breakEvensSaid {
		return append(all[:breakEvensSaid-1], fmt.Sprintf("and %d more, which --break-even lists", len(all)-breakEvensSaid+1))
	}
	return all
}

// beyond rounds a break-even price to four digits, away from the present one so that what is said of prices past it stays true.
func beyond(b result.WinnerChange) float64 {
	if b.PerHour == 0 {
		return 0
	}
	exponent := 3 - int(math.Floor(math.Log10(b.PerHour)))
	// The last digits of the price are those of the search, and must not round it a whole step.
	digits := math.Round(b.PerHour*math.Pow10(exponent)*100) / 100
	digits = pick(b.Direction == "above", math.Ceil(digits), math.Floor(digits))
	return pick(exponent > 0, digits/math.Pow10(exponent), digits*math.Pow10(-exponent))
}
