package result

import (
	"context"

	"assay/internal/row"
)

// These are what a run asks in order to reuse another's cells, and about those that it has reused.

// EarlierCell is what a sealed run holds under one cell's own name.
type EarlierCell struct {
	Cell   string `col:"cell"`
	Status string `col:"status"`
	// Stages are those that it last finished, and EverStages those that it has finished at any time, joined by commas.
	Stages     string `col:"stages"`
	EverStages string `col:"ever_stages"`
	// SLOs are those that its complete trials were chosen under, and MeasuredBy is the run of the first that counts.
	SLOs       []string `col:"slos"`
	MeasuredBy string   `col:"measured_by"`
	// Runs have written any of its rows.
	Runs []string `col:"runs"`
}

// ReadEarlierCells has a row for each cell.
func ReadEarlierCells(ctx context.Context, q row.Query) ([]EarlierCell, error) {
	return read[EarlierCell](ctx, q, `
		select cell, status, stages, ever_stages, slos, measured_by, runs
		from (select cell, status from cells)
		left join (select cell, arg_max(text, event) as stages, string_agg(text, ',') as ever_stages from events where kind = 'finished' group by cell) using (cell)
		left join (
			select cell, list(distinct t.slo) as slos, arg_min(t.run_id, trial) as measured_by
			from trials t join cells using (cell, machine) where t.status = 'complete' group by cell) using (cell)
		left join (
			select cell, list(run_id) as runs
			from (select cell, run_id from trials union select cell, run_id from events union select cell, run_id from scores) group by cell) using (cell)`)
}

// ReadReused names the cells whose figures rest on another run's trials.
func ReadReused(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from cells where reused_from is not null")
}

// ReadCheckable names the reused cells that can be tried again, those that bear most on a decision first.
func ReadCheckable(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, `
		select cell as text from entrants semi join reference_points using (cell)
		order by missed is null desc, confirmed desc nulls last, cost_per_request nulls last, position`)
}

// ReadCheckLoad is the load at which one cell's drift shows best, or 0 if it has none. A closed loop shows
// most near its capacity, where an open loop is too noisy.
func ReadCheckLoad(ctx context.Context, q row.Query) (float64, error) {
	point, err := readOne[struct {
		Load float64 `col:"load"`
	}](ctx, q, `
		select load from reference_points
		order by repeated and len(trials) > 1 desc, everyday desc, passes desc, if(passes and scenario != 'server', -load, load) limit 1`)
	return point.Load, err
}

// ReuseCheck is one try of a reused cell. Its latencies are geometric means.
type ReuseCheck struct {
	Cell          string  `col:"cell"`
	Load          float64 `col:"load"`
	Requests      int64   `col:"requests"`
	Failed        int64   `col:"failed_requests"`
	MS            float64 `col:"e2e_ms"`
	EarlierMS     float64 `col:"earlier_e2e_ms"`
	EarlierLowMS  float64 `col:"earlier_low_ms"`
	EarlierHighMS float64 `col:"earlier_high_ms"`
	// Drift is "" for a try that held.
	Drift string `col:"drift"`
}

// ReadReuseChecks lists them in order.
func ReadReuseChecks(ctx context.Context, q row.Query) ([]ReuseCheck, error) {
	return read[ReuseCheck](ctx, q, "from reuse_checks order by cell, trial")
}

// Observed is one fact of a server.
type Observed struct {
	Fact  string `col:"fact"`
	Value string `col:"observed"`
}

// ReadLatestFacts has what was observed when one cell was last provisioned.
func ReadLatestFacts(ctx context.Context, q row.Query) ([]Observed, error) {
	return read[Observed](ctx, q, "from facts qualify event = max(event) over ()")
}
