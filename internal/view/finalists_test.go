package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"assay/internal/result"
)

// thousandCells cost from 1 to 1,000, and the dearest is the baseline.
func thousandCells() *result.Run {
	var cells []*result.Cell
	for i := range 1000 {
		cells = append(cells, priced(fmt.Sprint("s", i), float64(1+i)))
	}
	cells[0].Chosen, cells[999].Baseline = true, true
	return runOf(cells...)
}

func firstColumn(t *Table) string {
	return strings.Join(each(t.Rows, func(r Row) string { return r.Values[0].Text }), " ")
}

func TestALargeRunIsShownByItsFinalists(t *testing.T) {
	run := thousandCells()
	cells := run.Workloads[0].Cells
	cells[500].OverlapsChosen, cells[700].HighestPeak = true, true
	withoutCapacity(cells[998])
	page := OfRun(Run{Run: run, Provenance: &Provenance{Resolved: "every cell"}})
	tables := tablesOf(page)
	wantLines(t, []string{firstColumn(tables["decision"]), firstColumn(tables["costs"]), fmt.Sprint(len(tables["decision-all"].Rows))},
		"s0 s1 s2 s3 s4 s5 s6 s500 s700 s999", "s0 s1 s2 s3 s4 s5 s6 s500 s700 s999", "1000")
	brief := OfRun(Run{Run: run}).Brief()
	if notes := notesUnderTheTable(brief); !slices.Contains(notes, "only the finalists are shown, 10 of 1,000 cells; the others: 989 eligible, 1 ineligible") {
		t.Errorf("the notes are %q", notes)
	}
	if tablesOf(brief)["decision-all"] != nil || len(tablesOf(OfRun(Run{Run: run, Full: true}).Brief())["decision-all"].Rows) != 1000 {
		t.Error("a terminal should have every cell only when that is asked for")
	}
}

func TestTooManyCloseCellsAreCounted(t *testing.T) {
	run := thousandCells()
	for _, c := range run.Workloads[0].Cells[1:101] {
		c.OverlapsChosen = true
	}
	// The chosen cell and the baseline leave room for 14 of the 100.
	wantLines(t, []string{sayCut(workloadsOf(Run{Run: run})[0])}, "only the finalists are shown, 16 of 1,000 cells; the others: 86 overlapping the chosen one, 898 eligible")
}

func TestADroppedCellIsNoFinalist(t *testing.T) {
	run := thousandCells()
	for i, c := range run.Workloads[0].Cells[2:999] {
		withoutCapacity(c)
		c.Dropped.Value, c.PerRequestLow = true, new(float64(999-i)/1000)
	}
	tables := tablesOf(OfRun(Run{Run: run, Provenance: &Provenance{}}))
	all := *tables["decision-all"]
	all.Rows = all.Rows[2:4]
	wantLines(t, []string{firstColumn(tables["decision"])}, "s0 s1 s999")
	wantTable(t, &all, "Cell|Standing|USD per 1,000 requests|Capacity, streams", "s999|baseline|1,000|8", "s998|dropped|at least 3.00|–")
}

func TestALargeRunsCaveatsAreMerged(t *testing.T) {
	run := thousandCells()
	for i, c := range slices.Backward(run.Workloads[0].Cells) {
		run.Caveats = append(run.Caveats,
			result.Caveat{Cell: c.Name, Kind: "declared", Text: "not verified"}, result.Caveat{Cell: c.Name, Kind: "noisy", Text: fmt.Sprint("varies by ", i)})
	}
	wantLines(t, everyCaveat(Run{Run: run}).Items, "s0 (likewise all others): varies by 0", "not verified")
	// What is said of every cell does not single out the finalists.
	groups := decisionCaveats(workloadsOf(Run{Run: run})[0])
	wantLines(t, []string{groups[1].Lines[0], fmt.Sprint(len(groups[0].Lines) + len(groups[0].More))}, "Not verified", "10")
}
