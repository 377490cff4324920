package view

import (
	"fmt"
	"testing"

	"assay/internal/result"
)

func TestTheBriefDecisionIsASelectionOfTheFullOne(t *testing.T) {
	page := OfRun(Run{Run: runOf(
		priced("a", 2, asChosen, func(c *result.Cell) {
			c.PerRequestLow, c.PerRequestHigh, c.QualityScore = new(0.0019), new(0.0021), new(0.9)
		}),
		priced("b", 5, func(c *result.Cell) {
			c.Skipped, c.Beaten, c.PerRequestLow, c.Reason = true, true, new(0.004), "not confirmed"
		}),
		priced("c", 0, withoutCapacity, asBaseline))})
	wantTable(t, tablesOf(page)["decision"],
		"Cell|Standing|USD per 1,000 requests|Capacity, streams|Quality",
		"a|chosen|2.00 [1.90 to 2.10]|8|0.900",
		"b|beaten [not confirmed]|5.00 [at least 4.00]|8|–",
		"c|ineligible, baseline [no capacity: no load met the SLO]|–|–|–")
	brief := page.Brief()
	wantTable(t, tablesOf(brief)["decision"],
		"cell|streams|USD/1k req|range|",
		"a|8|2.00|1.90 to 2.10|chosen",
		"b|8|5.00|at least 4.00|beaten",
		"c|–|–|–|ineligible, baseline")
	wantLines(t, brief.Sections[0].Blocks[2].Items,
		"c: no capacity: no load met the SLO",
		"beaten: not confirmed, since it cannot win even at its best; stages.sweep.shortcuts: false confirms every cell",
		"costs are at the load shown, warm, from declared prices at 100 % utilization")
}

func TestAFigureThatTheRunIsOlderThanIsNotRecorded(t *testing.T) {
	for want, stall := range map[string]result.Added[*float64]{
		"not recorded": {},
		"–":            {Recorded: true},
		"12.0 ms":      {Value: new(12.0), Recorded: true},
	} {
		stallOnly := func(c *result.Cell) { c.E2ELimitNS, c.StallLimitNS, c.StallAtPeakMS = nil, new(1e8), stall }
		other := func(c *result.Cell) { c.StallAtPeakMS = result.Added[*float64]{Value: new(1.0), Recorded: true} }
		page := OfRun(Run{Run: runOf(priced("a", 2, asChosen, stallOnly), priced("b", 3, stallOnly, other))})
		wantTable(t, tablesOf(page.Brief())["decision"], "cell|stall at peak|streams|USD/1k req|", "a|"+want+"|8|2.00|chosen", "b|1.00 ms|8|3.00|eligible")
	}
}

func TestALongTableIsAbridgedButKeepsTheBaseline(t *testing.T) {
	var cells []*result.Cell
	for i := range 40 {
		cells = append(cells, priced(fmt.Sprint("s", i), float64(1+i)))
	}
	cells[0].Chosen, cells[39].Baseline = true, true
	page := OfRun(Run{Run: runOf(cells...)})
	short := tablesOf(page)["decision"]
	if short.Caption != "These are 11 of 40 rows." || short.Rows[10].Values[0].Text != "s39" {
		t.Errorf("%q, and the last is %v", short.Caption, short.Rows[len(short.Rows)-1].Values)
	}
	for _, p := range []Page{page, page.Brief()} {
		if rows := len(tablesOf(p)["decision-all"].Rows); rows != 40 {
			t.Errorf("the whole table has %d rows", rows)
		}
	}
}

func TestInBriefEachCellsPointsStandUnderItsCurve(t *testing.T) {
	brief := OfRun(Run{Run: runOf(priced("a", 2, asChosen, func(c *result.Cell) {
		c.Curve = result.Curve{PeakLoad: new(8.0), CollapseLoad: new(16.0), LastLoad: new(16.0), PastThePeak: "cliff"}
		c.Points = []result.Point{
			{StageLoad: result.StageLoad{Stage: "sweep", Load: new(8.0)}, Verdict: "pass", Requests: 1200, E2E: result.Spread{AtSLO: new(950.0)}},
			{StageLoad: result.StageLoad{Stage: "sweep", Load: new(16.0)}, Verdict: "failed", Requests: 40, Failures: result.Failures{Timeout: 3, ServerError: 9}},
		}
	}))}).Brief()
	points := find(brief.Sections[0].Blocks, func(b Block) bool { return b.Heading == "a: peak at 8, no plateau, collapse at 16; cliff" })
	wantTable(t, points.Table, "stage|load|verdict|requests|e2e p95|failures", "sweep|8|pass|1,200|950 ms|", "sweep|16|failed|40|–|3 timeout, 9 server error")
}

func TestTheConclusionEndsWithTheAnswer(t *testing.T) {
	run := runOf(priced("a", 2, asChosen))
	run.Caveats = []result.Caveat{{Kind: "note", Text: "prices are illustrations"}}
	blocks := Conclusion(run).Brief().Sections[0].Blocks
	wantLines(t, []string{blocks[0].Heading, blocks[1].Heading, blocks[len(blocks)-1].Lead[:8]}, "Caveats", "Decision for workload chat (p95 e2e ≤ 1s)", "Deploy a")
}
