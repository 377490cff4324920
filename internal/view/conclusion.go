package view

import (
	"slices"
	"strings"
	"unicode/utf8"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// A conclusion is meant to fit a screen of 24 lines by 100 columns, with an empty line before it, and the report's path after another.
// What undermines the answer is said even if it does not.
const (
	screenLines   = 24 - 3
	screenColumns = 100
	// tabledWorkloads is the most that have a table each, and tabledCells the rows that they share.
	tabledWorkloads = 3
	tabledCells     = 8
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
	e.addLesserCaveats("assay show " + ShortID(run.ID) + flags + when(Run{Run: run}.isLarge(), " --full"))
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
	e.blocks, e.tables, e.terse, e.last = nil, map[*workload]int{}, terse, Block{Text: "The rest is one command away."}
	if len(e.workloads) > tabledWorkloads {
		e.composeMany()
		return
	}
	told := map[mergedCaveat]bool{}
	for _, w := range e.workloads {
		a := answerOf(w)
		for _, line := range graveCaveats(w) {
			// What is said of the whole run needs saying once.
			if !told[line] || !slices.ContainsFunc(e.run.Caveats, func(c result.Caveat) bool { return c.Cell == "" && c.Text == line.text }) {
				told[line], a.pressing = true, append(a.pressing, e.say(line))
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
	var grave []result.Caveat
	t, opening, decided := &Table{Kind: "answers"}, Block{}, 0
	for _, w := range e.workloads {
		d, c := contestOf(w), w.chosen()
		grave = append(grave, where(w.fieldCaveats, w.undermining())...)
		if c == nil || d.any(isUnfinishedCell) {
			c = &result.Cell{}
		} else {
			decided++
			opening.Items = append(opening.Items, each(d.pressing(c), func(text string) string { return w.Name + ": " + text })...)
		}
		t.add(Row{},
			text("Workload", w.Name).inBrief("workload"),
			text("Chosen cell", pick(c.Chosen, w.names[c.Name], "none")).inBrief("deploy"),
			number("Load", w.terms.load().unit, c.CapacityLoad).inBrief("at"),
			number("Requests/s", Plain, c.Reached.RequestsPerS).inBrief("req/s"),
			number("Latency", Milliseconds, c.Reached.LatencyMS(w.terms.bindingLimit(c))).inBriefAs(briefColumn{head: "latency", spare: 2}),
			number("Cost", RequestCost, c.PerRequest).inBrief(w.currency+"/1k req"),
			number("Change", Change, w.againstBaseline(c).share).inBrief(pick(w.hasDemand(), "bill vs baseline", "vs baseline")),
			text("Its lead", d.lead(c)).inBrief("its lead"))
	}
	simulated := when(ofKind(e.run.Caveats, "simulated") != nil, simulatedPrefix)
	opening.Lead = simulated + "Each of " + words.Plural(len(e.workloads), "workload") + " is a contest of its own, and " +
		words.Count(int64(decided)) + pick(decided == 1, " has", " have") + " a cell to deploy."
	opening.Items = append(opening.Items, each(merged(grave, allNames(e.run), leading(e.run.Workloads)), e.say)...)
	e.blocks = []Block{opening.inBrief(""), Block{Table: t.pruned()}.inBrief("")}
}

// lead is sureness in a word or two.
func (d contest) lead(c *result.Cell) string {
	switch {
	case !c.Chosen:
		return ""
	case !c.Confirmed || d.any(unsettledBy(c)):
		return "not confirmed"
	case d.any(overlaps):
		return "within noise"
	case len(where(d.cells, func(c *result.Cell) bool { return c.Tied })) > 1:
		return "tied"
	case d.runnerUp() == nil && !d.any(isDropped):
		return "no rival"
	}
	return "beyond noise"
}

func (e *ending) say(line mergedCaveat) string {
	// A remedy follows the last semicolon.
	if i := strings.LastIndex(line.text, "; "); e.terse && i > 0 && !isVerbatim(line.kind) {
		line.text = line.text[:i]
	}
	return line.labelled()
}

// addNotes puts under each table what explains its rows, as far as that leaves room for a caveat.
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
	// How launches differ matters to a gap between cells, and the sentence on a lone cell says whether it is confirmed.
	names := allNames(e.run)
	isWorthALine := func(c result.Caveat) bool {
		return gravityOf(c) > minor && (len(names) > 1 || c.Kind != "one_launch" && c.Kind != "unconfirmed")
	}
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
