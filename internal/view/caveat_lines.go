package view

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"assay/internal/result"
)

// mergedCaveat is a caveat that is said once for all the cells that have it.
type mergedCaveat struct {
	// on names the cells that the text is true of, and is empty for all. Likewise names those whose own text is only like it.
	on, likewise string
	kind, text   string
}

func (l mergedCaveat) String() string { return around("", l.cells(), ": ") + l.text }

// labelled is for a line that stands among others that are no caveats.
func (l mergedCaveat) labelled() string {
	return "Caveat" + around(" on ", l.cells(), "") + ": " + l.text
}

func (l mergedCaveat) cells() string { return l.on + around(" (likewise ", l.likewise, ")") }

// graveCaveats are those that stand beside the workload's sentence.
func graveCaveats(w *workload) []mergedCaveat {
	undermines, beside := w.undermining(), map[string]bool{}
	// A far cell that has the same caveat joins the line, or the line would single out the near ones.
	for _, c := range where(w.fieldCaveats, undermines) {
		beside[wordingOf(c)] = true
	}
	return merged(where(w.fieldCaveats, func(c result.Caveat) bool { return undermines(c) || gravityOf(c) >= grave && beside[wordingOf(c)] }),
		w.names, leading([]*result.Workload{w.field}))
}

// leading gives the order in which cells speak for others: the whole run, the chosen ones, the baselines, and then as in the decision.
func leading(workloads []*result.Workload) map[string]int {
	order := map[string]int{"": -3}
	for _, w := range workloads {
		for i, c := range w.Cells {
			order[c.Name] = pick(c.Chosen, -2, pick(c.Baseline, -1, i))
		}
	}
	return order
}

// merged says each kind in a line or a few, the gravest first. Texts that differ only in their figures share a line, with those of its leading cell.
func merged(caveats []result.Caveat, names shortNames, order map[string]int) []mergedCaveat {
	var lines []mergedCaveat
	for _, ofKind := range groups(gravestFirst(caveats), func(c result.Caveat) string { return c.Kind }) {
		slices.SortStableFunc(ofKind, func(a, b result.Caveat) int {
			return cmp.Or(cmp.Compare(gravityOf(b), gravityOf(a)), cmp.Compare(order[a.Cell], order[b.Cell]))
		})
		// What is said of the run, a chosen cell, a baseline or the kind's first cell keeps its own line. The other cells share one.
		var wordings [][]result.Caveat
		shared := -1
		for _, alike := range groups(ofKind, wordingOf) {
			switch cell := alike[0].Cell; {
			case order[cell] < 0 || cell == ofKind[0].Cell || isVerbatim(alike[0].Kind):
			case shared < 0:
				shared = len(wordings)
			case cell != wordings[shared][0].Cell:
				wordings[shared] = append(wordings[shared], alike...)
				continue
			}
			wordings = append(wordings, alike)
		}
		lines = append(lines, each(wordings, names.lineOf)...)
	}
	return lines
}

func (n shortNames) lineOf(alike []result.Caveat) mergedCaveat {
	const most = 4
	var on, likewise []string
	for cell, own := range groups(alike, func(c result.Caveat) string { return c.Cell }) {
		if slices.ContainsFunc(own, func(c result.Caveat) bool { return c.Text == alike[0].Text }) {
			on = append(on, cell)
		} else {
			likewise = append(likewise, cell)
		}
	}
	line := mergedCaveat{on: n.list(on, most), likewise: n.list(likewise, most), kind: alike[0].Kind, text: alike[0].Text}
	if len(on) == len(n) {
		line.on = ""
	} else if len(likewise) > 1 && len(on)+len(likewise) == len(n) {
		line.likewise = "all others"
	}
	return line
}

// isVerbatim is true of the kinds that are never merged or cut: an author's notes, and why a timed search stopped.
func isVerbatim(kind string) bool { return kind == "note" || kind == "stopped" }

// A figure is a number that is no part of a name, and places are a list such as "sweep 8, confirm 16".
var (
	figures = regexp.MustCompile(`(^|[ (])\d[\d.,e+]*\b`)
	places  = regexp.MustCompile(`\w+ #(, \w+ #)*`)
)

// wordingOf is the same for caveats of one kind on cells, if they differ only in their figures or in the loads that they list.
func wordingOf(c result.Caveat) string {
	if c.Cell == "" || isVerbatim(c.Kind) {
		return c.Kind + ": " + c.Text
	}
	text := figures.ReplaceAllString(c.Text, "$1#")
	return c.Kind + " " + strings.ReplaceAll(places.ReplaceAllString(text, "#"), "# requests ", "# request ")
}
