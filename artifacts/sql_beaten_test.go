package artifacts_test

import (
	"context"
	"slices"
	"testing"

	"assay/internal/result"
	"assay/internal/row"
)

// bisected passes at 8 with 10 requests/s, and misses at 10. It can do at most 10 × 10/8 × (1 + 1/√100) = 13.75 on that launch, and 15.125 on another.
func (c *cannedCell) bisected(perHour float64) *cannedCell {
	c.PerHour = &perHour
	return c.repeats("sweep", 8, 100, 100).repeats("sweep", 10, 100, 2000)
}

func (c *cannedCell) skip() *cannedCell {
	c.skipped = true
	return c
}

func TestSQLBeatenCells(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats = true, 3
	// The leader costs 0.001 with no spread, so a cell is beaten above 1.02 × 0.001 × 15.125 × 3600 = 55.54 an hour.
	run.cell("w/base").bisected(36).repeats("confirm", 8, 100, 100, 100, 100).repeats("confirm", 9, 100, 2000, 2000, 2000)
	run.cell("w/dear").bisected(55.6).skip()
	run.cell("w/close").bisected(55.5).skip()
	// Before it is confirmed, the leader is taken to cost a tenth more: 61.09.
	run.cell("early/base").bisected(36)
	run.cell("early/dear").bisected(61.1)
	run.cell("early/close").bisected(61)
	tables := run.derive(t)

	tables.want("capacity", "w/dear", figures{"load": 8, "confirmed": false, "skipped": true, "best_possible_per_s": 15.125})
	tables.want("decision", "w/dear", figures{"beaten": true, "cost_per_request_low": 55.6 / 3600 / 15.125, "cost_per_request_high": nil})
	tables.want("decision", "w/close", figures{"beaten": false, "skipped": true})
	tables.want("comparisons where metric = 'cost_per_request'", "w/dear", figures{"verdict": "worse", "high": 55.6 / 36 / 0.75})
	tables.want("entrants", "early/dear", figures{"outclassed": true, "beaten": false})
	tables.want("entrants", "early/close", figures{"outclassed": false})
	// Where no cell is confirmed, none beats another, and that leaves an empty name.
	setters, err := result.ReadPacesetters(t.Context(), func(_ context.Context, sql string) (*row.Table, error) {
		table, err := tables.query(sql)
		return (*row.Table)(table), err
	})
	if want := []string{"early/base", "w/base", ""}; err != nil || !slices.Equal(setters, want) {
		t.Errorf("the pacesetters are %q, and not %q (%v)", setters, want, err)
	}
}

func TestSQLBeatenCellsUnderMethod1(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Method, run.Experiment.Search, run.Experiment.Repeats = 1, true, 3
	// The leader costs 0.001 with no spread, so a cell is beaten above 1.02 × 0.001 × 13.75 × 3600 = 50.49 an hour.
	run.cell("w/base").bisected(36).repeats("confirm", 8, 100, 100, 100, 100)
	run.cell("w/dear").bisected(50.5).skip()
	run.cell("w/close").bisected(50.4).skip()
	run.cell("w/same").bisected(37).skip()
	run.cell("w/late").bisected(72).skip().repeats("confirm", 8, 100, 100, 100, 100)
	run.cell("w/unbounded").repeats("sweep", 8, 100, 100).skip()
	run.cell("preview/leader").bisected(1).repeats("confirm", 8, 100, 100, 100, 100).set(func(c *row.Cell) { c.Availability = "preview" })
	run.cell("preview/other").bisected(72).skip()
	run.cell("new/leader").bisected(1).repeats("confirm", 8, 100, 100, 100, 100)
	run.cell("new/base").bisected(36).skip()
	run.cell("new/slower").bisected(72).skip()
	tables := run.derive(t)

	tables.want("capacity", "w/dear", figures{"load": 8, "confirmed": false, "skipped": true, "best_possible_per_s": 13.75, "requests_per_s_low": nil})
	tables.want("decision", "w/dear", figures{
		"cost_per_request": 50.5 / 36000, "cost_per_request_low": 50.5 / 3600 / 13.75, "cost_per_request_high": nil,
		"beaten": true, "chosen": false, "reason": "not confirmed: its best possible cost is already beaten",
	})
	tables.want("decision", "w/close", figures{"beaten": false, "reason": "not confirmed: it was beaten when it was measured, but could now win or is the baseline"})
	tables.want("decision", "w/late", figures{"skipped": false, "confirmed": true, "reason": nil})
	tables.caveats("w/dear", "beaten", "-unconfirmed")
	tables.caveats("w/close", "-beaten", "unconfirmed")
	tables.want("comparisons where metric = 'cost_per_request'", "w/dear", figures{"verdict": "worse", "low": 50.5 / 36 / 1.375, "high": 50.5 / 36 / 0.76})
	tables.want("comparisons where metric = 'cost_per_request'", "w/same", figures{"verdict": "within_noise"})
	// A cell that was made the baseline afterwards is due a confirmation. Until then a wide gap still shows.
	tables.want("decision", "new/base", figures{"skipped": true, "beaten": false})
	tables.want("comparisons where metric = 'cost_per_request'", "new/slower", figures{"verdict": "worse", "gates": true, "low": 2 / 1.375 * 0.76})
	// With no load that missed, nothing bounds the throughput.
	tables.want("decision", "w/unbounded", figures{"beaten": false, "cost_per_request_low": nil})
	// A cell that cannot be chosen beats no other, and neither does one of another workload.
	tables.want("decision", "preview/other", figures{"beaten": false, "chosen": true, "confirmed": false})
}
