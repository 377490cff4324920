package result

import (
	"context"

	"assay/internal/row"
)

// These are what a run asks about itself, to know what is left to do.

// Spent is what measuring one cell has taken so far.
type Spent struct {
	Cell     string  `col:"cell"`
	Seconds  float64 `col:"held_s"`
	Money    float64 `col:"money"`
	PerHour  float64 `col:"per_hour"`
	Currency string  `col:"currency"`
}

// ReadSpent has a row for each cell.
func ReadSpent(ctx context.Context, q row.Query) ([]Spent, error) {
	return read[Spent](ctx, q, "select cell, held_s, money, per_hour, currency from spend")
}

// ReadPacesetters names the cells whose costs decide which others are beaten, and which are outclassed.
func ReadPacesetters(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, `
		select distinct unnest([arg_min(cell, cost_per_request_high) filter (confirmed),
			arg_min(cell, coalesce(cost_per_request_high, 1.1 * cost_per_request)) filter (not doubtful)]) as text
		from entrants where missed is null group by workload order by text`)
}

// ReadRowCounts gives the sizes of the raw tables as one text, so that two machines can tell whether they see the same rows.
// Its form is stored in the results of batch jobs.
func ReadRowCounts(ctx context.Context, q row.Query) (string, error) {
	return readText(ctx, q, `select concat_ws(' ',
		(select count(*) from trials), (select count(*) from requests), (select count(*) from outputs), (select count(*) from scores),
		(select count(*) from telemetry), (select count(*) from events), (select count(*) from facts)) as text`)
}

// ReadLastNode is the cluster's node that ran the last complete trial, or "".
func ReadLastNode(ctx context.Context, q row.Query) (string, error) {
	return readText(ctx, q, `
		select observed as text from facts join events using (cell, event) join trials using (cell, machine)
		where fact in ('slurm_node', 'kubernetes_node') and trials.status = 'complete' order by trial desc limit 1`)
}

func readText(ctx context.Context, q row.Query, sql string) (string, error) {
	texts, err := readTexts(ctx, q, sql)
	return append(texts, "")[0], err
}

// Checkpoint is a local checkpoint that has been measured.
type Checkpoint struct {
	Path   string `col:"checkpoint"`
	SHA256 string `col:"sha256"`
}

// ReadCheckpoints lists each with its hash.
func ReadCheckpoints(ctx context.Context, q row.Query) ([]Checkpoint, error) {
	return read[Checkpoint](ctx, q, "select distinct checkpoint, observed as sha256 from facts join declared_cells using (cell) where fact = 'checkpoint_sha256'")
}

// CellEnding is where a sealed run left a cell.
type CellEnding struct {
	Hardware string `col:"hardware"`
	Tried    bool   `col:"tried"`
	// Stages are those that the cell last finished, joined by commas.
	Stages string `col:"stages"`
	// Overdue means that it was left unconfirmed, and that nothing beats it now.
	Overdue  bool        `col:"overdue"`
	QuoteDue Added[bool] `col:"quote_due"`
	// Reopened is as in Standing.
	Reopened Added[bool] `col:"reopened"`
}

// ReadCellEndings has a row for each cell.
func ReadCellEndings(ctx context.Context, q row.Query) ([]CellEnding, error) {
	return read[CellEnding](ctx, q, `
		select c.hardware, measurement in (select cell from trials) as tried, e.stages, d.skipped and not d.beaten as overdue, d.*
		from cells c join decision d using (cell) join (select cell, coalesce(measured_as, cell) as measurement from declared_cells) using (cell)
		left join (select cell as measurement, arg_max(text, event) as stages from events where kind = 'finished' group by cell) e using (measurement)`)
}

// OutputToScore is an output that people are to score.
type OutputToScore struct {
	// ID hides the cell, so that they score blind. It is bound to the run that measured the output, so that one run's sheet fits no other.
	ID       string `col:"id"`
	Cell     string `col:"cell"`
	Trial    int64  `col:"trial"`
	Request  int64  `col:"request"`
	Prompt   string `col:"prompt"`
	Expected string `col:"expected"`
	Output   string `col:"output"`
	HasScore bool   `col:"has_score"`
}

// ReadOutputsToScore lists them, scored or not.
func ReadOutputsToScore(ctx context.Context, q row.Query) ([]OutputToScore, error) {
	return read[OutputToScore](ctx, q, `
		select 'o' || left(sha256(concat_ws('/', o.run_id, o.cell, o.trial, o.request)), 12) as id,
			o.cell, o.trial, o.request, i.prompt, array_to_string(i.expected, ' | ') as expected,
			concat_ws(chr(10), nullif(o.output, ''), o.calls) as output,
			(o.cell, o.trial, o.request) in (select cell, trial, request from scores where scorer = 'file') as has_score
		from outputs o
		join trials t using (cell, trial)
		join declared_cells c using (cell)
		join declared_evals e using (workload, eval)
		join items i using (eval, item)
		where t.stage = 'quality' and t.status = 'complete' and e.scorer = 'file' and o.outcome = 'ok' and c.measured_as is null
		order by o.eval, o.item, id`)
}
