package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/result"
)

func on(c *result.Cell, kind, text string) result.Caveat {
	return result.Caveat{Cell: c.Name, Kind: kind, Text: text, Qualifies: "all"}
}

// fourCells are the chosen one, a near rival, a far one and the baseline.
func fourCells() (*result.Run, []*result.Cell) {
	cells := []*result.Cell{priced("a", 2, asChosen), priced("b", 2.4), priced("c", 6), priced("d", 9, asBaseline)}
	run := runOf(cells...)
	run.ID = "run-12345678"
	return run, cells
}

func TestTheConclusionIsTheAnswerTheTableAndThenCaveats(t *testing.T) {
	run, cells := fourCells()
	a, b, c, d := cells[0], cells[1], cells[2], cells[3]
	run.Caveats = []result.Caveat{
		{Kind: "simulated", Text: "said by the sentence"},
		{Kind: "no_commit", Text: "only counted"},
		{Kind: "clipped", Text: "workload chat: 99 % of the rows (99 of 100) were clipped"},
		{Kind: "clipped", Text: "workload other: 99 % of the rows (99 of 100) were clipped"},
		on(a, "throttled", "card 0 was throttled"),
		on(c, "under_cap", "7 replies were cut short"),
		on(d, "buffered", "replies arrived all at once"),
		on(b, "client_limited", "the client was the limit at sweep 16"),
		on(a, "client_limited", "the client was the limit at sweep 32, confirm 32"),
		on(c, "highest_passes", "the highest load tried (8) met the SLO"),
	}
	beside := []string{
		"Caveat on a (likewise b): the client was the limit at sweep 32, confirm 32",
		"Caveat on c: the highest load tried (8) met the SLO",
		"Caveat: workload chat: 99 % of the rows (99 of 100) were clipped",
		"Caveat on d: replies arrived all at once",
	}
	blocks := Conclusion(run).Brief().Sections[0].Blocks
	wantLines(t, append([]string{blocks[0].Lead[:8], blocks[1].Table.Kind}, blocks[0].Items...), append([]string{"Deploy a", "decision"}, beside...)...)
	wantLines(t, append(blocks[3].Items, blocks[4].Text),
		"Caveat: workload other: 99 % of the rows (99 of 100) were clipped", "Caveat on c: 7 replies were cut short", "Caveat on a: card 0 was throttled", "For 1 more caveat and the evidence: assay show 12345678")
	if opening := OfRun(Run{Run: run}).Sections[0].Blocks[0]; opening.Lead != blocks[0].Lead || !slices.Equal(opening.Items, beside) {
		t.Errorf("the report opens with %q and %q", opening.Lead, opening.Items)
	}
}

func TestTheConclusionOfARetractedRunOpensWithThat(t *testing.T) {
	run, _ := fourCells()
	run.Caveats = []result.Caveat{{Kind: "retracted", Text: "retracted on 2026-01-01: a wrong price"}}
	blocks := Conclusion(run).Brief().Sections[0].Blocks
	wantLines(t, []string{blocks[0].Lead, blocks[1].Lead[:8]}, "INVALID: retracted on 2026-01-01: a wrong price", "Deploy a")
}

func TestWhyACellFailedIsGraveOnlyIfItHasNoCapacity(t *testing.T) {
	held, failed := priced("a", 2, asChosen), priced("b", 0, withoutCapacity, asBaseline)
	run := runOf(held, failed)
	run.Caveats = []result.Caveat{on(held, "why_failed", "3 requests failed as rejected"), on(failed, "why_failed", "9 requests failed as timeout")}
	wantLines(t, Conclusion(run).Brief().Sections[0].Blocks[0].Items, "Caveat on b: 9 requests failed as timeout")
}

func TestCaveatsThatDifferInMoreThanFiguresKeepTheirLines(t *testing.T) {
	_, cells := fourCells()
	names := allNames(runOf(cells...))
	wantLines(t, each(merged([]result.Caveat{
		on(cells[0], "other_model", "3 replies came from llama-2"), on(cells[1], "other_model", "3 replies came from llama-3"),
		on(cells[0], "stopped", "it stopped at 8"), on(cells[0], "stopped", "it stopped at 9"),
	}, names, nil), mergedCaveat.String),
		"a: it stopped at 8", "a: it stopped at 9", "a: 3 replies came from llama-2", "b: 3 replies came from llama-3")
}

func TestManyWorkloadsHaveARowEach(t *testing.T) {
	run := &result.Run{}
	for i, cells := range [][]*result.Cell{
		{priced("a", 2, asChosen, changing(-0.5, -0.6, -0.4)), priced("b", 4, asBaseline)},
		{priced("a", 2, asChosen), priced("b", 2.1, func(c *result.Cell) { c.OverlapsChosen = true })},
		{priced("a", 0, unpriced), priced("b", 0, withoutCapacity)},
		{priced("a", 0, withoutCapacity), priced("b", 0, withoutCapacity)},
	} {
		run.Workloads = append(run.Workloads, &result.Workload{Name: fmt.Sprint("w", i), Cells: cells})
	}
	brief := Conclusion(run).Brief()
	wantLines(t, []string{brief.Sections[0].Blocks[0].Lead}, "Each of 4 workloads is a contest of its own, and 2 have a cell to deploy.")
	wantTable(t, tablesOf(brief)["answers"], "workload|cell|at|req/s|latency|USD/1k req|vs baseline|its lead",
		"w0|a|8 streams|10.0|900 ms|2.00|−50 %|beyond noise", "w1|a|8 streams|10.0|900 ms|2.00|–|within noise",
		"w2|a|8 streams|10.0|900 ms|–|–|no price", "w3|none|–|–|–|–|–|")
}

// However many caveats there are, a grave one on the run, the chosen cell or the baseline stands beside the sentence.
func TestNoGraveCaveatIsAmongTheRest(t *testing.T) {
	kinds := slices.Sorted(maps.Keys(gravities))
	rapid.Check(t, func(t *rapid.T) {
		run, cells := fourCells()
		for range rapid.IntRange(0, 60).Draw(t, "caveats") {
			kind := rapid.SampledFrom(kinds).Draw(t, "kind")
			c := result.Caveat{Kind: kind, Cell: rapid.SampledFrom(append(each(cells, cellName), "")).Draw(t, "cell")}
			c.Text = fmt.Sprint("workload chat: <", kind, rapid.SampledFrom([]string{"/x> ", "/y> ", "/z> "}).Draw(t, "wording"), rapid.IntRange(1, 3).Draw(t, "figure"), "; mend it")
			run.Caveats = append(run.Caveats, c)
		}
		opening := find(Conclusion(run).Brief().Sections[0].Blocks, func(b Block) bool { return strings.HasPrefix(b.Lead, "Deploy") })
		for _, c := range run.Caveats {
			words := strings.Fields(c.Text)[2]
			if gravities[c.Kind] >= grave && (c.Cell == "" || c.Cell == cells[0].Name || c.Cell == cells[3].Name) && !strings.Contains(strings.Join(opening.Items, "\n"), words) {
				t.Fatalf("%+v is not among %q", c, opening.Items)
			}
		}
	})
}
