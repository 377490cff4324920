package result

import (
	"context"
	"fmt"

	"assay/internal/row"
)

// History is one cell in every run that has it.
type History struct {
	Cell string
	// Runs are oldest first, and there is at least one.
	Runs []PastRun
	// PassedOver has the ids of those that do not stand for their commits, which is never all.
	PassedOver map[string]bool
	// Caveats are those on the cell's cost. Each names its run where others name a cell.
	Caveats []Caveat
}

// PastRun is the cell's cost in one run.
type PastRun struct {
	Header
	Cost
	Derived      bool     `col:"derived"`
	Simulated    bool     `col:"simulated"`
	Eligible     bool     `col:"eligible"`
	Reason       string   `col:"reason"`
	SLO          string   `col:"slo"`
	CapacityLoad *float64 `col:"feasible_load"`
	PricePerHour *float64 `col:"price_per_hour"`
	Method       int64    `col:"method"`
	// ReusedFrom is the run that measured the cell, if this one holds a copy.
	ReusedFrom string `col:"reused_from"`
	// Terms are equal in two runs whose costs can be compared.
	Terms string `col:"terms"`
}

// ReadHistory reads the tables of many runs.
func ReadHistory(ctx context.Context, q row.Query, cell string) (History, error) {
	runs, err := read[PastRun](ctx, q, `
		select d.*, r.experiment, r.dirty, r.status, r.started_at, r.parent_run_id is not null as derived, c.slo, k.price_per_hour, e.method, o.reused_from,
			concat_ws(chr(31), w.content, c.scenario, c.arrivals, c.slo, e.utilization, d.simulated, d.currency,
				-- Methods 1 and 2 mean the same by a cost, but for an open loop's.
				if(c.scenario = 'server', e.method, greatest(e.method, 2))) as terms
		from decision d
		join runs r using (run_id) join experiment e using (run_id) join declared_cells c using (run_id, cell)
		left join (`+originsSQL+`) o using (run_id, cell)
		left join costs k using (run_id, cell)
		left join workloads w on (w.run_id, w.workload) = (d.run_id, d.workload)
		where d.cell = `+sqlText(cell)+` order by r.started_at, d.run_id`)
	if err != nil {
		return History{}, err
	}
	if len(runs) == 0 {
		return History{}, fmt.Errorf("no finished run that is not retracted has the cell %s", cell)
	}
	caveats, err := read[Caveat](ctx, q, `
		select run_id as cell, kind, text, qualifies from caveats c
		where qualifies in ('all', 'cost', 'capacity') and kind != 'overlap' and (c.cell is null or c.cell = `+sqlText(cell)+`)`)
	return History{Cell: cell, Runs: runs, Caveats: caveats}, err
}
