package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// caveat is the caveats of one kind: a few in view, and the rest folded.
type caveat struct {
	Lines, More []string
	cells       map[string]bool
}

const shownLines = 4

// banners mark a run whose figures are not a finished measurement of real hardware by this tool.
func banners(status string, caveats []Row) []banner {
	var all []banner
	for _, text := range distinct(with(caveats, "kind", "retracted"), "text") {
		all = append(all, banner{Word: "Invalid", Text: capital(text) + ". Rely on no figure from it.", Grave: true})
	}
	if status == "running" || status == "interrupted" {
		all = append(all, banner{Word: "Unfinished", Text: "The run is " + status + ". These are the figures so far, and they are not sealed."})
	}
	if c := first(with(caveats, "kind", "simulated")); c != nil {
		all = append(all, banner{Word: "Simulated", Text: pick(c["cell"] == nil, "These figures", "Some cells") + " describe the simulator, not real hardware."})
	}
	for _, text := range distinct(with(caveats, "kind", "imported"), "text") {
		all = append(all, banner{Word: "Imported", Text: capital(strings.TrimPrefix(text, "imported ")) + "."})
	}
	return all
}

// inEvidence are the values of `qualifies` that have a place in the evidence. Any other stands by the decision.
var inEvidence = []string{"latency", "throughput", "cold", "composite", "quality", "workload", "energy"}

func (w *workload) caveatsOn(subjects ...string) []caveat {
	return gather(where(w.caveats, func(c Row) bool { return slices.Contains(subjects, c.text("qualifies")) }), w.short, w.isFeatured)
}

// gather groups caveats by kind, and says each text once with its cells. Those of cells that matter most come first.
func gather(rows []Row, short map[string]string, matters func(Row) bool) []caveat {
	var all []caveat
	for _, kind := range distinct(rows, "kind") {
		ofKind := with(rows, "kind", kind)
		ofKind = append(where(ofKind, matters), where(ofKind, func(r Row) bool { return !matters(r) })...)
		c := caveat{cells: map[string]bool{}}
		for _, text := range distinct(ofKind, "text") {
			cells := distinct(with(ofKind, "text", text), "cell")
			if len(cells) == len(short) {
				cells = nil
			}
			for i, name := range cells {
				c.cells[name], cells[i] = true, short[name]
			}
			if len(cells) > 6 {
				cells = []string{fmt.Sprintf("%s and %d more", cells[0], len(cells)-1)}
			}
			line := pick(cells == nil, capital(text), strings.Join(cells, ", ")+": "+text)
			// An author's notes are never folded away.
			if len(c.Lines) < shownLines || kind == "note" {
				c.Lines = append(c.Lines, line)
			} else {
				c.More = append(c.More, line)
			}
		}
		all = append(all, c)
	}
	return all
}

// caveatColumn points from a row to the caveats under its table that single out its cell.
func caveatColumn(caveats []caveat) column {
	return worded("Caveats", func(r Row) string {
		var marks []string
		for i, c := range caveats {
			if c.cells[r.text("cell")] {
				marks = append(marks, strconv.Itoa(i+1))
			}
		}
		return strings.Join(marks, ", ")
	})
}
