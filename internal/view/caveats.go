package view

import (
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// CaveatGroup is the caveats of one kind: a few in view, and more that a reader can open.
type CaveatGroup struct {
	Lines, More []string

	// cells are those that it singles out.
	cells map[string]bool
}

const shownCaveats = 4

// banners mark a run whose figures are not a finished measurement of real hardware by this tool.
func banners(status string, caveats []result.Caveat) []Banner {
	var all []Banner
	for text := range groups(ofKind(caveats, "retracted"), caveatText) {
		all = append(all, Banner{Word: "Invalid", Text: capital(text) + ". Rely on no figure from it.", Grave: true, brief: "INVALID: " + text})
	}
	if isUnfinished(status) {
		all = append(all, Banner{Word: "Unfinished", Text: "The run is " + status + ". These are the figures so far, and they are not sealed."})
	}
	if simulated := ofKind(caveats, "simulated"); simulated != nil {
		all = append(all, Banner{Word: "Simulated", Text: pick(simulated[0].Cell == "", "These figures", "Some cells") + " describe the simulator, not real hardware."})
	}
	for text := range groups(ofKind(caveats, "imported"), caveatText) {
		all = append(all, Banner{Word: "Imported", Text: capital(strings.TrimPrefix(text, "imported ")) + ".", brief: text})
	}
	return all
}

func isUnfinished(status string) bool { return status == "running" || status == "interrupted" }

func caveatText(c result.Caveat) string { return c.Text }

func ofKind(caveats []result.Caveat, kind string) []result.Caveat {
	return where(caveats, func(c result.Caveat) bool { return c.Kind == kind })
}

// own keeps the caveats on these cells and those on the whole run.
func (n shortNames) own(caveats []result.Caveat) []result.Caveat {
	return where(caveats, func(c result.Caveat) bool { return c.Cell == "" || n[c.Cell] != "" })
}

// isOnRowsOfAnother reports whether a caveat is on the rows of another workload, which only its text tells.
func (w *workload) isOnRowsOfAnother(c result.Caveat) bool {
	return (c.Kind == "clipped" || c.Kind == "dropped") && !strings.HasPrefix(c.Text, "workload "+w.Name+": ")
}

// singledOut lists the cells that some caveats name, unless they name them all.
func (n shortNames) singledOut(caveats []result.Caveat) []string {
	var cells []string
	for cell := range groups(caveats, func(c result.Caveat) string { return c.Cell }) {
		if cell != "" {
			cells = append(cells, cell)
		}
	}
	return pick(len(cells) == len(n), nil, cells)
}

// caveatLine says a text once, after the cells that it singles out.
func (n shortNames) caveatLine(text string, cells []string) string {
	return around("", n.list(cells, 8), ": ") + text
}

// list names up to so many cells. Of more, it names half as many and counts the others.
func (n shortNames) list(cells []string, most int) string {
	names := each(cells, func(cell string) string { return n[cell] })
	if len(names) > most {
		return strings.Join(names[:most/2], ", ") + " and " + words.Count(int64(len(names)-most/2)) + " more"
	}
	return strings.Join(names, ", ")
}

// gather groups caveats by kind. Within a kind, those of the cells that matter come first.
func gather(caveats []result.Caveat, names shortNames, matters func(cell string) bool) []CaveatGroup {
	var all []CaveatGroup
	for kind, caveats := range groups(caveats, func(c result.Caveat) string { return c.Kind }) {
		caveats = slices.Concat(
			where(caveats, func(c result.Caveat) bool { return matters(c.Cell) }),
			where(caveats, func(c result.Caveat) bool { return !matters(c.Cell) }))
		group := CaveatGroup{cells: map[string]bool{}}
		for text, alike := range groups(caveats, caveatText) {
			cells := names.singledOut(alike)
			for _, cell := range cells {
				group.cells[cell] = true
			}
			line := pick(cells == nil, capital(text), names.caveatLine(text, cells))
			// An author's notes are never folded away.
			if len(group.Lines) < shownCaveats || kind == "note" {
				group.Lines = append(group.Lines, line)
			} else {
				group.More = append(group.More, line)
			}
		}
		all = append(all, group)
	}
	return all
}

// everyCaveat is one list of them all, for a reader who has no room to see each beside its figure.
func everyCaveat(r Run) Block {
	names, b := allNames(r.Run), Block{Fold: when(len(r.Caveats) > 0, pick(r.isLarge(), "Every kind of caveat", "Every caveat"))}
	if r.isLarge() {
		b.Items = each(merged(r.Caveats, names, leading(r.Workloads)), mergedCaveat.String)
		return b.inBrief("Caveats")
	}
	for text, alike := range groups(gravestFirst(r.Caveats), caveatText) {
		b.Items = append(b.Items, names.caveatLine(text, names.singledOut(alike)))
	}
	return b.inBrief("Caveats")
}

// inEvidence is what a caveat can qualify that has a place in the evidence. Any other caveat stands by the decision.
var inEvidence = []string{"latency", "throughput", "cold", "composite", "quality", "fidelity", "workload", "energy", "telemetry"}

func caveatsOn(w *workload, subjects ...string) []CaveatGroup {
	return gather(where(w.caveats, func(c result.Caveat) bool { return slices.Contains(subjects, c.Qualifies) }), w.names, w.isFeatured)
}

// decisionCaveats are those with no place in the evidence, and those on the winner's quality and throughput,
// which its row shows. A banner has already said that a whole run is simulated or imported.
func decisionCaveats(w *workload) []CaveatGroup {
	chosen, onWinner := w.chosen(), map[string]bool{}
	for _, c := range w.caveats {
		if chosen != nil && c.Cell == chosen.Name && (c.Qualifies == "quality" || c.Qualifies == "throughput") {
			onWinner[c.Kind] = true
		}
	}
	return gather(where(w.caveats, func(c result.Caveat) bool {
		return !isBannered(c) && !slices.Contains(inEvidence, c.Qualifies) || onWinner[c.Kind]
	}), w.names, w.isFeatured)
}

// caveatMarks points from a row to the caveats under its table that single out its cell.
func caveatMarks(caveats []CaveatGroup, cell string) field {
	var marks []string
	for i, c := range caveats {
		if c.cells[cell] {
			marks = append(marks, strconv.Itoa(i+1))
		}
	}
	return text("Caveats", strings.Join(marks, ", "))
}
