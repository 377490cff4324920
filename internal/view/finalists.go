package view

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// A run of more than manyCells is shown by its finalists, and has evidence for its first few workloads.
const (
	manyCells         = 50
	evidenceWorkloads = 3
)

// isLarge reports whether the run's page leaves cells out.
func (r Run) isLarge() bool {
	cells := 0
	for _, w := range r.Workloads {
		cells += len(w.Cells)
	}
	return cells > manyCells && !r.Full
}

// finalists are the cells that the decision is about, and then its nearest rivals, in the decision's order.
// There are as many as is usual, or up to the most if that is what it takes to show those that overlap the chosen one.
func finalists(cells []*result.Cell, usual, most int) []*result.Cell {
	if len(cells) <= usual {
		return cells
	}
	running := where(cells, func(c *result.Cell) bool { return !isDropped(c) })
	picked := map[*result.Cell]bool{}
	take := func(room int, candidates ...*result.Cell) {
		for _, c := range candidates {
			if c != nil && len(picked) < room {
				picked[c] = true
			}
		}
	}
	take(most, cells[0], find(cells, func(c *result.Cell) bool { return c.Baseline }),
		find(running, func(c *result.Cell) bool { return c.HighestPeak }), find(cheapestFirst(running), hasCost))
	take(most, where(running, func(c *result.Cell) bool { return c.OverlapsChosen || c.Tied })...)
	take(usual, running...)
	return where(cells, func(c *result.Cell) bool { return picked[c] })
}

// isCut reports whether the workload is shown by its finalists.
func (w *workload) isCut() bool { return len(w.Cells) < len(w.field.Cells) }

// noun is what the cells that are shown are called.
func (w *workload) noun() string { return pick(w.isCut(), "finalist", "cell") }

func withEvidence(r Run, workloads []*workload) []*workload {
	return pick(r.isLarge(), workloads[:min(len(workloads), evidenceWorkloads)], workloads)
}

// sayCut follows the table of the finalists with what became of the other cells.
func sayCut(w *workload) string {
	others := where(w.field.Cells, func(c *result.Cell) bool { return !slices.Contains(w.Cells, c) })
	var counts []string
	for fate, alike := range groups(others, fateOf) {
		counts = append(counts, words.Count(int64(len(alike)))+" "+fate)
	}
	return "only the finalists are shown, " + words.Count(int64(len(w.Cells))) + " of " + words.Plural(len(w.field.Cells), "cell") + "; the others: " + strings.Join(counts, ", ")
}

func fateOf(c *result.Cell) string {
	return cmp.Or(when(c.Status == "error", "not measured"), when(c.Status == "unfinished", "unfinished"), when(c.OverlapsChosen, "overlapping the chosen one"),
		when(isDropped(c), "dropped"), when(isReopened(c), "reopened"), when(!c.Eligible, "ineligible"), when(c.Beaten, "beaten"), "eligible")
}

// whereTheRestIs says what a large run's page leaves out, and how to get it.
func whereTheRestIs(r Run, workloads []*workload) Block {
	id, isCut := ShortID(r.ID), slices.ContainsFunc(workloads, (*workload).isCut)
	evidence := around("the evidence for ", joined(" and ", when(isCut, "cells other than the finalists"),
		when(len(workloads) > evidenceWorkloads, "workloads after the first "+words.Count(evidenceWorkloads))), "")
	if r.Provenance != nil {
		return Block{Text: "Left out: " + joined(", and ", evidence, "the experiment with every cell spelled out") + ". " +
			when(isCut, "The last section lists every cell. ") + "`assay report " + id + " --full` leaves nothing out."}
	}
	return Block{Text: around("Left out: ", evidence, ". `assay show "+id+" --format csv` lists every cell, and `assay show "+id+" --full` leaves nothing out.")}.inBrief("")
}

// everyCell is the last section of a large run's report, with a short row for each cell.
func everyCell(workloads []*workload) []Section {
	s := Section{Title: "Every cell"}
	for _, w := range where(workloads, (*workload).isCut) {
		t, cells := &Table{Kind: "decision-all"}, slices.Clone(w.field.Cells)
		// Those that have only a bound on their cost come last, the closest first.
		slices.SortStableFunc(cells, func(a, b *result.Cell) int { return cmp.Compare(boundOf(a), boundOf(b)) })
		for _, c := range cells {
			cost := number(w.currency+" per 1,000 requests", RequestCost, c.PerRequest).between(c.PerRequestLow, pick(c.Skipped, nil, c.PerRequestHigh))
			if boundOf(c) > 0 {
				cost.value = Value{Text: cost.value.Range()}
			}
			w.addRankedRow(t, c, text("Standing", standing(c.Standing)).noting(when(!needsNoReason(c), c.Reason)), cost,
				number("Capacity, "+w.terms.load().long, Setting, shownLoad(c.CostedLoad())), number("Quality", Plain, c.QualityScore))
		}
		s.Blocks = append(s.Blocks, Block{Heading: when(len(workloads) > 1, "Workload "+w.Name), Table: t.pruned()})
	}
	return pick(s.Blocks != nil, []Section{s}, nil)
}

// boundOf is 0 unless all that is known of a cell's cost is the least that it can be.
func boundOf(c *result.Cell) float64 {
	if c.PerRequest != nil || c.PerRequestLow == nil {
		return 0
	}
	return *c.PerRequestLow
}

// touching keeps the caveats that say of the whole run, or of any cell, what is said of one of these.
func touching(caveats []result.Caveat, cells []*result.Cell) []result.Caveat {
	names, said := map[string]bool{"": true}, map[string]bool{}
	for _, c := range cells {
		names[c.Name] = true
	}
	for _, c := range caveats {
		said[c.Text] = said[c.Text] || names[c.Cell]
	}
	return where(caveats, func(c result.Caveat) bool { return said[c.Text] })
}

// ofFinalists cuts a large run's configuration to the cells that its page shows.
func ofFinalists(r Run, workloads []*workload) *Provenance {
	p, shown := *r.Provenance, map[string]bool{}
	for _, w := range withEvidence(r, workloads) {
		for _, c := range w.Cells {
			shown[c.Name] = true
		}
	}
	failures := 0
	p.Configuration.Cells = where(p.Configuration.Cells, func(c result.ConfiguredCell) bool {
		// A few failures stay, since nothing else says in full why a cell could not be measured.
		failures += pick(c.Error != "", 1, 0)
		return shown[c.Cell] || c.Error != "" && failures <= keptRows
	})
	p.Configuration.Facts = where(p.Configuration.Facts, func(f result.Fact) bool { return shown[f.Cell] })
	p.Resolved = ""
	return &p
}
