package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// A conclusion is meant to fit a screen of 24 lines by 80 columns, with an empty line before it, and the report's path after another.
// What undermines the answer is said even if it does not.
const (
	screenLines   = 24 - 3
	screenColumns = 80
	// tabledWorkloads is the most that have a table each, and tabledCells the rows that they share.
	tabledWorkloads = 3
	tabledCells     = 8
	// listedWorkloads is the most that have a row each.
	listedWorkloads = 12
	lesserCaveats   = 3
)

// Conclusion is what a run ends with in a terminal: the answer, the table, a few caveats, and where the rest is.
func Conclusion(run *result.Run) Page { return ConclusionWith(run, "") }

// ConclusionWith is Conclusion for a run that `assay show` finds only with some flags, such as " --store DIR".
func ConclusionWith(run *result.Run, flags string) Page {
	rows := max(3, tabledCells/max(1, len(run.Workloads)))
	workloads := each(run.Workloads, func(w *result.Workload) *workload {
		return showing(w, finalists(w.Cells, rows, rows), run.Caveats)
	})
	e := ending{run: run, workloads: workloads}
	if e.compose(false); e.room() < 0 {
		e.compose(true)
	}
	e.addNotes()
	e.addLesserCaveats("assay show " + ShortID(run.ID) + flags)
	return e.page()
}

// ending is a conclusion in the making. It starts with what must be said, and takes more while there is room.
type ending struct {
	run       *result.Run
	workloads []*workload
	blocks    []Block
	// tables has the index of each workload's table among the blocks.
	tables map[*workload]int
	// terse means that caveats are said without their remedies.
	terse bool
	last  Block
}

func (e *ending) page() Page {
	return Page{Banners: banners(e.run.Status, e.run.Caveats), Sections: []Section{{Blocks: append(slices.Clone(e.blocks), e.last.inBrief(""))}}}
}

// compose lays out each sentence with its grave caveats, and its table.
func (e *ending) compose(terse bool) {
	e.blocks, e.tables, e.terse, e.last = nil, map[*workload]int{}, terse, Block{Text: "(the last line)"}
	if len(e.workloads) > tabledWorkloads {
		e.composeMany()
		return
	}
	before := map[mergedCaveat]bool{}
	for _, w := range e.workloads {
		a := answerOf(w)
		for _, line := range graveCaveats(w) {
			// What is said of the whole run needs saying once.
			if !before[line] || !slices.ContainsFunc(e.run.Caveats, func(c result.Caveat) bool { return c.Cell == "" && c.Text == line.text }) {
				before[line], a.pressing = true, append(a.pressing, e.say(line))
			}
		}
		e.blocks = append(e.blocks, Block{Lead: a.sentence, Items: a.pressing}.inBrief(when(len(e.workloads) > 1, decisionHeading(w))))
		e.tables[w] = len(e.blocks)
		e.blocks = append(e.blocks, Block{Table: decisionRowsOf(w, nil).pruned()}.inBrief("", said(when(w.isCut(), sayCut(w)))...))
		// Where an offline workload has a winner, the sentence has its headline.
		if w.terms.Scenario != "offline" || w.chosen() == nil {
			e.blocks = append(e.blocks, headlines(w))
		}
	}
}

// composeMany gives each workload a row in place of a sentence and a table.
func (e *ending) composeMany() {
	var undermining []result.Caveat
	t, decided, currency := &Table{Kind: "answers"}, 0, ""
	for _, w := range e.workloads {
		currency = cmp.Or(currency, w.currency)
	}
	for _, w := range e.workloads {
		undermining = append(undermining, where(w.fieldCaveats, w.undermining())...)
		c, lead := contestOf(w).inShort()
		decided += pick(c.Chosen, 1, 0)
		if len(t.Rows) < listedWorkloads {
			t.add(Row{},
				text("", w.Name).inBrief("workload"),
				text("", cmp.Or(w.names[c.Name], "none")).inBrief("cell"),
				number("", w.terms.load().unit, c.CapacityLoad).inBrief("at"),
				number("", Plain, c.Reached.RequestsPerS).inBrief("req/s"),
				number("", Milliseconds, c.Reached.LatencyMS(w.terms.bindingLimit(c))).inBriefAs(briefColumn{head: "latency", spare: 1}),
				number("", RequestCost, c.PerRequest).inBrief(currency+"/1k req"),
				number("", Change, w.againstBaseline(c).share).inBrief(pick(slices.ContainsFunc(e.workloads, (*workload).hasDemand), "bill vs baseline", "vs baseline")),
				text("", lead).inBrief("its lead"))
		}
	}
	opening := Block{
		Lead: fmt.Sprintf("%sEach of %s is a contest of its own, and %s %s a cell to deploy.", when(ofKind(e.run.Caveats, "simulated") != nil, simulatedPrefix),
			words.Plural(len(e.workloads), "workload"), words.Count(int64(decided)), pick(decided == 1, "has", "have")),
		Items: each(merged(undermining, allNames(e.run), leading(e.run.Workloads)), e.say),
	}
	cut := when(len(t.Rows) < len(e.workloads), fmt.Sprintf("these are the first %d workloads", len(t.Rows)))
	e.blocks = []Block{opening.inBrief(""), Block{Table: t.pruned()}.inBrief("", said(cut)...)}
}

// inShort is the cell that the sentence would lead with, which is a zero one if there is none, and in a few words how sure that is.
func (d contest) inShort() (_ *result.Cell, lead string) {
	switch chosen := d.chosen(); {
	case d.any(isUnfinishedCell):
		return &result.Cell{}, "unfinished"
	case chosen != nil:
		return chosen, joined("; ", cmp.Or(
			when(!chosen.Confirmed || d.any(unsettledBy(chosen)), "not confirmed"),
			when(d.any(overlaps), "within noise"),
			when(d.any(tiedWith(chosen)), "tied"),
			when(d.any(mayOvertake(chosen)), "a rival may hold more"),
			when(!d.any(rivalOf(chosen)), "no rival"),
			"beyond noise"), when(d.lowerBill(chosen) != "", "not the lowest bill"))
	case d.any(isEligible):
		return d.highestCapacity(), "no price"
	}
	return &result.Cell{}, ""
}

func (e *ending) say(line mergedCaveat) string {
	// A remedy follows the last semicolon.
	if i := strings.LastIndex(line.text, "; "); e.terse && i > 0 && !isVerbatim(line.kind) {
		line.text = line.text[:i]
	}
	return line.labelled()
}

// addNotes puts under each table what explains its rows, as far as there is room.
func (e *ending) addNotes() {
	for _, w := range e.workloads {
		i, tabled := e.tables[w]
		if !tabled {
			continue
		}
		notes := slices.Concat(reasons(w), said(sayBestLoad(w)))
		if priced := where(w.Cells, hasCost); priced != nil {
			notes = append(notes, costBasis(priced))
		}
		if chosen := w.chosen(); chosen != nil {
			notes = append(notes, said(contestOf(w).peakWinner(chosen))...)
		}
		for _, note := range notes {
			if linesOf("- "+note) <= e.room() {
				e.blocks[i].brief.notes = append(e.blocks[i].brief.notes, note)
			}
		}
	}
}

// addLesserCaveats ends with the gravest of the caveats that are left, and with the command that shows them all.
func (e *ending) addLesserCaveats(command string) {
	beside := map[string]bool{}
	for _, w := range e.workloads {
		for _, c := range where(w.fieldCaveats, w.undermining()) {
			beside[wordingOf(c)] = true
		}
	}
	left := where(e.run.Caveats, func(c result.Caveat) bool { return gravityOf(c) != told && !beside[wordingOf(c)] })
	names := allNames(e.run)
	// How launches differ matters to a gap between cells, which a lone cell has not.
	isWorthALine := func(c result.Caveat) bool { return gravityOf(c) > minor && (len(names) > 1 || c.Kind != "one_launch") }
	order := leading(e.run.Workloads)
	for _, line := range merged(where(left, isWorthALine), names, order) {
		if len(e.last.Items) == lesserCaveats || linesOf("- "+e.say(line)) > e.room() {
			break
		}
		e.last.Items = append(e.last.Items, e.say(line))
	}
	more := len(merged(left, names, order)) - len(e.last.Items)
	e.last.Text = "For " + pick(more > 0, words.Plural(more, "more caveat")+" and the evidence", "the evidence"+when(len(e.run.Caveats) > 0, " and every caveat")) + ": " + command
}

// room counts the lines that are left on the screen, as a terminal sets out a brief page.
func (e *ending) room() int {
	room := screenLines
	for i, b := range e.page().Brief().Sections[0].Blocks {
		if i > 0 && (b.Heading != "" || b.Lead != "" || b.Table != nil || b.Text != "") {
			room--
		}
		for _, text := range slices.Concat([]string{b.Heading, b.Lead, b.Text}, each(b.Items, func(item string) string { return "- " + item })) {
			room -= linesOf(text)
		}
		if b.Table != nil {
			room -= 1 + len(b.Table.Rows)
		}
	}
	return room
}

// linesOf is how many lines a text takes when it is broken at spaces, with room for an indent.
func linesOf(text string) (lines int) {
	used := screenColumns
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, " %", "_%")) {
		width := utf8.RuneCountInString(word)
		if used += 1 + width; used > screenColumns {
			used = width + pick(lines > 0, 2, 0)
			lines++
		}
	}
	return lines
}
