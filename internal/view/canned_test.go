package view

import (
	"strings"
	"testing"

	"assay/internal/result"
)

// priced is an eligible cell that holds an SLO of one second at 8 streams, at the cost given for 1,000 requests.
func priced(name string, cost float64, edits ...func(*result.Cell)) *result.Cell {
	c := &result.Cell{}
	c.Name, c.Workload, c.Status = "m/bf16/"+name+"/gpu/chat", "chat", "ok"
	c.Terms = result.Terms{Scenario: "concurrent", SLO: "p95 e2e ≤ 1s", Percentile: 95, E2ELimitNS: new(1e9)}
	c.Eligible, c.Confirmed, c.Swept, c.CapacityLoad = true, true, true, new(8.0)
	c.Reached = result.Reached{Load: new(8.0), Verdict: "pass", RequestsPerS: new(10.0), E2EMS: new(900.0)}
	c.Currency, c.PerRequest, c.Utilization = "USD", new(cost/1000), new(1.0)
	for _, edit := range edits {
		edit(c)
	}
	return c
}

func asChosen(c *result.Cell)   { c.Chosen = true }
func asBaseline(c *result.Cell) { c.Baseline = true }

func withoutCapacity(c *result.Cell) {
	c.Eligible, c.CapacityLoad, c.PerRequest, c.Reason = false, nil, nil, "no capacity: no load met the SLO"
	c.Reached = result.Reached{}
}

// ranging gives the ends of a cost of 1,000 requests.
func ranging(low, high float64) func(*result.Cell) {
	return func(c *result.Cell) { c.PerRequestLow, c.PerRequestHigh = new(low/1000), new(high/1000) }
}

// missing has no capacity, and came nearest at one stream.
func missing(ms float64) func(*result.Cell) {
	return func(c *result.Cell) {
		withoutCapacity(c)
		c.Reached = result.Reached{Load: new(1.0), Verdict: "slow", RequestsPerS: new(1000 / ms), E2EMS: &ms}
	}
}

func runOf(cells ...*result.Cell) *result.Run {
	for i, c := range cells {
		c.Position = int64(i)
	}
	return &result.Run{Workloads: []*result.Workload{{Name: "chat", Cells: cells}}}
}

// tablesOf gives each table of a page by its kind. Of a kind that comes in groups, it gives the last.
func tablesOf(p Page) map[string]*Table {
	tables := map[string]*Table{}
	var walk func([]Block)
	walk = func(blocks []Block) {
		for _, b := range blocks {
			if walk(b.Inner); b.Table != nil {
				tables[b.Table.Kind] = b.Table
			}
		}
	}
	for _, s := range p.Sections {
		walk(s.Blocks)
	}
	return tables
}

func wantTable(t *testing.T, table *Table, want ...string) {
	t.Helper()
	got := []string{strings.Join(each(table.Columns, func(c Column) string { return c.Head }), "|")}
	for _, r := range table.Rows {
		got = append(got, strings.Join(each(r.Values, func(v Value) string { return v.String() + around(" [", v.SmallPrint(), "]") }), "|"))
	}
	wantLines(t, got, want...)
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
