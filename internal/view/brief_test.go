package view

import (
	"fmt"
	"slices"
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
		priced("c", 0, missing(2000), asBaseline))})
	wantTable(t, tablesOf(page)["decision"],
		"Cell|Standing|USD per 1,000 requests|Capacity, streams|Measured at|Requests/s there|e2e p95 there|Quality",
		"a|chosen|2.00 [1.90 to 2.10]|8|8|10.0|900 ms|0.900",
		"b|beaten [not confirmed]|5.00 [at least 4.00]|8|8|10.0|900 ms|–",
		"c|ineligible, baseline [no capacity: no load met the SLO]|–|–|1 [no capacity]|0.500|2.00 s|–")
	brief := page.Brief()
	wantTable(t, tablesOf(brief)["decision"],
		"cell|streams|req/s|e2e p95|USD/1k req|range|",
		"a|8|10.0|900 ms|2.00|1.90–2.10|chosen",
		"b|8|10.0|900 ms|5.00|at least 4.00|beaten",
		"c|1|0.500|2.00 s|–|–|ineligible, baseline")
	wantLines(t, notesUnderTheTable(brief),
		"c: no capacity: no load met the SLO",
		"beaten: not confirmed, since it cannot win even at its best; stages.sweep.shortcuts: false confirms every cell",
		"a cell with no capacity is shown at the load at which it did best",
		"costs are at the load shown, warm, from declared prices at 100 % utilization")
}

func notesUnderTheTable(brief Page) []string {
	blocks := brief.Sections[0].Blocks
	return blocks[1+slices.IndexFunc(blocks, func(b Block) bool { return b.Table != nil })].Items
}

func TestARowShowsTheLimitThatBinds(t *testing.T) {
	// At 900 ms, each cell is at nine tenths of its limit on e2e.
	ttft := func(ms float64) func(*result.Cell) {
		return func(c *result.Cell) { c.TTFTLimitNS, c.Reached.TTFTMS = new(1e8), &ms }
	}
	table := func(cells ...*result.Cell) *Table { return tablesOf(Conclusion(runOf(cells...)).Brief())["decision"] }
	wantTable(t, table(priced("a", 2, asChosen, ttft(95)), priced("b", 3, ttft(91))),
		"cell|streams|req/s|ttft p95|USD/1k req|", "a|8|10.0|95.0 ms|2.00|chosen", "b|8|10.0|91.0 ms|3.00|eligible")
	wantTable(t, table(priced("a", 2, asChosen, ttft(50)), priced("b", 3, ttft(91))),
		"cell|streams|req/s|e2e p95|ttft p95|USD/1k req|", "a|8|10.0|900 ms|50.0 ms|2.00|chosen", "b|8|10.0|900 ms|91.0 ms|3.00|eligible")
}

func TestAFigureThatTheRunIsOlderThanIsNotRecorded(t *testing.T) {
	for want, stall := range map[string]result.Added[*float64]{
		"not recorded": {},
		"–":            {Recorded: true},
		"12.0 ms":      {Value: new(12.0), Recorded: true},
	} {
		stallOnly := func(c *result.Cell) {
			c.E2ELimitNS, c.StallLimitNS, c.StallAtPeakMS, c.Reached = nil, new(1e8), stall, result.Reached{}
		}
		other := func(c *result.Cell) { c.StallAtPeakMS = result.Added[*float64]{Value: new(1.0), Recorded: true} }
		page := OfRun(Run{Run: runOf(priced("a", 2, asChosen, stallOnly), priced("b", 3, stallOnly, other))})
		wantTable(t, tablesOf(page)["decision"],
			"Cell|Standing|USD per 1,000 requests|Capacity, streams|stall p95 at peak", "a|chosen|2.00|8|"+want, "b|eligible|3.00|8|1.00 ms")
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
