package result

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/row"
)

// WhatIf is a run's decision under other terms, beside its own.
type WhatIf struct {
	// Run has the header, the decision and the caveats, and the evidence only if that was asked for.
	*Run
	Terms, OwnTerms []CellTerms
	// OwnChoices are the cells that the run chose.
	OwnChoices []Choice
	Edges      []Edge
	BreakEvens []WinnerChange
}

// CellTerms are those that a cell is judged under.
type CellTerms struct {
	Workload    string   `col:"workload"`
	Hardware    string   `col:"hardware"`
	SLO         string   `col:"slo"`
	PerHour     *float64 `col:"per_hour"`
	Currency    string   `col:"currency"`
	Utilization float64  `col:"utilization"`
}

const cellTermsSQL = `
	select workload, hardware, slo, per_hour, currency, utilization
	from cells join prices using (cell), (select utilization from experiment)
	order by position`

// Choice is a chosen cell.
type Choice struct {
	Cell       string   `col:"cell"`
	PerRequest *float64 `col:"cost_per_request"`
	Currency   string   `col:"currency"`
}

// Edge is what was measured around the load at which a cell gives way under an SLO that it was not searched for.
type Edge struct {
	Cell string `col:"cell"`
	// Passed is the highest load that met the SLO below Missed, which is the next load that did not. Either may be nil.
	Passed *float64 `col:"passed"`
	Missed *float64 `col:"missed"`
	// Wide means that the capacity may lie well above what is shown, and MayWin that the cell could then cost less than the chosen one.
	Wide   bool `col:"wide"`
	MayWin bool `col:"may_win"`
	// Unjudged trials were cut short for missing another SLO, and do not count.
	Unjudged int64 `col:"unjudged"`
}

// More load makes no request faster, so across a gap throughput grows at most in proportion. Whole streams leave no gap of one.
// No load lowers a price by the token, and a cell that shares the chosen one's measurement would gain only what that does.
const edgesSQL = `
	with tried as (
		select cell, load, verdict from points where stage in ('sweep', 'import', 'confirm', 'quote') and verdict != 'too_few'
	),
	misses as (
		select cell, min(load) filter (verdict != 'pass' and load > coalesce(feasible_load, 0)) as missed from decision left join tried using (cell) group by cell
	),
	passes as (
		select cell, missed, max(load) filter (verdict = 'pass' and load < coalesce(missed, 'inf')) as passed from misses left join tried using (cell) group by all
	),
	early as (select cell, count(*) as unjudged from trials t join declared_cells d using (cell) where ended_early != 'pass' and t.slo != d.slo group by cell),
	billing as (
		select cell, scenario, if(pricing = 'per_token', null, coalesce(measured_as, cell)) as by_the_hour from declared_cells join prices using (cell)
	)
	select cell, passed, missed, coalesce(unjudged, 0) as unjudged,
		coalesce(if(scenario = 'server', missed, missed - 1) > 1.1 * coalesce(passed, 0), passed is not null) and scenario != 'single-stream' as wide,
		wide and eligible and by_the_hour != coalesce(min(by_the_hour) filter (chosen) over rivals, '')
			and cost_per_request * coalesce(feasible_load / missed, 0) < min(cost_per_request) filter (chosen) over rivals as may_win
	from decision d join passes using (cell) join billing using (cell) left join early using (cell)
	window rivals as (partition by d.workload)
	order by d.workload, chosen desc, cost_per_request, cell`

// WinnerChange is the nearest price of a hardware, in one direction, past which another cell is chosen.
type WinnerChange struct {
	Workload string   `col:"workload"`
	Hardware string   `col:"hardware"`
	Present  *float64 `col:"price_per_hour"`
	// Direction is "above" or "below".
	Direction string  `col:"direction"`
	PerHour   float64 `col:"break_even_per_hour"`
	Cell      string  `col:"cell"`
}

// ReadBreakEvens reads the prices at which a what-if's winner changes. It keeps to one workload, if that is named.
func ReadBreakEvens(ctx context.Context, supposed row.Query, workload string) ([]WinnerChange, error) {
	return read[WinnerChange](ctx, supposed, ofWorkload("from break_even", workload))
}

// ReadWhatIf reads a run under other terms and under its own, but for the break-even prices. It keeps to one workload, if that is named.
func ReadWhatIf(ctx context.Context, supposed, own row.Query, workload string, withEvidence bool) (w *WhatIf, err error) {
	w, readRun := &WhatIf{}, readConclusion
	if withEvidence {
		readRun = ReadRun
	}
	if w.Run, err = readRun(ctx, supposed); err != nil {
		return nil, err
	}
	w.keepWorkload(workload)
	into := []error{
		readInto(ctx, supposed, &w.Terms, ofWorkload(cellTermsSQL, workload)),
		readInto(ctx, own, &w.OwnTerms, ofWorkload(cellTermsSQL, workload)),
		readInto(ctx, own, &w.OwnChoices, ofWorkload("from decision where chosen", workload)),
	}
	if !slices.EqualFunc(w.Terms, w.OwnTerms, func(a, b CellTerms) bool { return a.SLO == b.SLO }) {
		into = append(into, readInto(ctx, supposed, &w.Edges, edgesSQL))
	}
	return w, cmp.Or(into...)
}

// readConclusion reads no more than it takes, since each table of a what-if is derived when it is first read.
func readConclusion(ctx context.Context, q row.Query) (*Run, error) {
	r, err := ReadDecision(ctx, q)
	if err != nil {
		return nil, err
	}
	r.Header, err = readOne[Header](ctx, q, "from runs")
	return r, cmp.Or(err, readInto(ctx, q, &r.Caveats, "from caveats"))
}

// keepWorkload leaves out the other workloads, and their cells' caveats. With no name it keeps all.
func (r *Run) keepWorkload(name string) {
	if name == "" {
		return
	}
	r.Workloads = slices.DeleteFunc(r.Workloads, func(w *Workload) bool { return w.Name != name })
	r.Caveats = slices.DeleteFunc(r.Caveats, func(c Caveat) bool { return r.cells[c.Cell] != nil && r.cells[c.Cell].Workload != name })
}

// ReadRowsOf gives a table for a program to read, or with a workload's name only its rows.
func ReadRowsOf(ctx context.Context, q row.Query, table, workload string) (*row.Table, error) {
	return q(ctx, ofWorkload("from "+table, workload))
}

func ofWorkload(sql, workload string) string {
	if workload == "" {
		return sql
	}
	return "from (" + sql + ") where workload = " + sqlText(workload)
}

// ReadAxis lists the names that a run's cells have on one axis, such as "hardware".
func ReadAxis(ctx context.Context, q row.Query, axis string) ([]string, error) {
	return readTexts(ctx, q, "select distinct "+axis+" as text from declared_cells order by text")
}

// CheckWorkload fails for a name that is given, and is none of the run's workloads.
func CheckWorkload(ctx context.Context, q row.Query, name string) error {
	if name == "" {
		return nil
	}
	names, err := ReadAxis(ctx, q, "workload")
	if err == nil && !slices.Contains(names, name) {
		return fmt.Errorf("the run has no workload %q; it has %s", name, strings.Join(names, ", "))
	}
	return err
}
