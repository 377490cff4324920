package result

import (
	"context"
	"strings"

	"assay/internal/row"
)

// Figure names what a headline or a gap measures, such as "ttft_p50_ms" or "quality:sums".
type Figure string

// The figures that are not latencies of single requests, nor scores.
const (
	CostPerRequest Figure = "cost_per_request"
	TokensPerS     Figure = "output_tokens_per_s"
	InputPerS      Figure = "input_tokens_per_s"
	RequestsPerS   Figure = "requests_per_s"
	QueryP99       Figure = "query_p99_ms"
)

// AtSLO is the statistic of a latency that the SLO judges.
const AtSLO = "at_slo"

// Latency takes a figure apart into its metric and its statistic: "mean", a percentile such as "p50", or AtSLO.
func (f Figure) Latency() (m Metric, statistic string, ok bool) {
	for i, prefix := range []string{"e2e_", "ttft_", "tpot_", "stall_"} {
		if rest, ok := strings.CutPrefix(string(f), prefix); ok {
			return Metric(i), strings.TrimSuffix(rest, "_ms"), true
		}
	}
	return 0, "", false
}

// Gap is one figure of a cell against its baseline.
type Gap struct {
	OfCell
	Baseline      string   `col:"baseline"`
	RunID         string   `col:"run_id"`
	BaselineRunID string   `col:"baseline_run_id"`
	Figure        Figure   `col:"metric"`
	SLOPercentile float64  `col:"percentile"`
	Load          *float64 `col:"load"`
	Value         *float64 `col:"value"`
	BaselineValue *float64 `col:"baseline_value"`
	Ratio         *float64 `col:"ratio"`
	Low           *float64 `col:"low"`
	High          *float64 `col:"high"`
	Verdict       string   `col:"verdict"`
	Gates         bool     `col:"gates"`
}

func gapsOf(sql string) string {
	return "select g.*, d.percentile from (" + sql + ") g left join declared_cells d using (run_id, cell) order by g.cell, g.metric"
}

// Comparison is what holding B against the baseline A found.
type Comparison struct {
	Gaps []Gap
	// Crossovers are at the everyday load and at those of the sweep.
	Crossovers []Crossover
	// Pairs say what else differs between the sides.
	Pairs []Pair
	// OutsideNoise counts the gated figures that lie outside the noise that A measured.
	OutsideNoise int
	// Copies counts the pairs whose sides hold one measurement, which one of the runs has reused.
	Copies int
	// Skipped means that some cell was left unconfirmed.
	Skipped bool
	// SetAside means that some cell is one that a race has dropped, or that is reopened.
	SetAside  bool
	Simulated bool
}

// Pair is a cell of B and its baseline in A.
type Pair struct {
	A Circumstances `col:"a_"`
	B Circumstances `col:"b_"`
}

// Circumstances are what moves a cell's figures, and may differ between two cells that can still be compared.
type Circumstances struct {
	Cell   string `col:"cell"`
	RunID  string `col:"run_id"`
	Method int64  `col:"method"`
	Dirty  bool   `col:"dirty"`
	// ReusedFrom is the run that measured the cell, if its own run holds a copy.
	ReusedFrom string `col:"reused_from"`
	// NotPicked counts the cells that --cells left out of its run.
	NotPicked int64 `col:"not_picked"`
	// Sampling is the server's defaults for the sampling fields that requests leave unset, or "" if they are unknown.
	Sampling              string   `col:"sampling"`
	Currency              string   `col:"currency"`
	PerHour               *float64 `col:"per_hour"`
	PerMillionInput       *float64 `col:"per_million_input"`
	PerMillionCachedInput *float64 `col:"per_million_cached_input"`
	PerMillionOutput      *float64 `col:"per_million_output"`
	Deployment
}

// The union gives a run the column that it may be older than.
const originsSQL = "select run_id, cell, reused_from from (from cells union all by name select null::varchar as reused_from)"

// copiesSQL has the pairs of two runs whose sides hold one measurement. A run that is derived has its ancestors'.
const copiesSQL = `
	with origins as (select *, coalesce(measured_as, cell) as measurement from (` + originsSQL + `) join declared_cells using (run_id, cell)),
	rests as (
		select run_id, cell, measurement, reused_from, coalesce(reused_from, measured_by) as measured_by
		from origins join lineage using (run_id) where reused_from is not null or not is_reused)
	select distinct p.run_id, p.cell from pairs p
	join rests b using (run_id, cell)
	join rests a on (a.run_id, a.cell, a.measurement, a.measured_by) = (p.baseline_run_id, p.baseline, b.measurement, b.measured_by)
	where a.run_id != b.run_id and coalesce(a.reused_from, b.reused_from) is not null`

const pairsSQL = `
	with sampled as (
		select l.run_id, f.cell, arg_max(f.observed, f.event) as sampling
		from facts f join lineage l on l.measured_by = f.run_id where f.fact = 'sampling_defaults' group by all
	),
	sides as (
		select d.* replace (s.per_hour as per_hour), e.method, e.dirty, sampling, o.reused_from,
			(select count(*) from matrix m where m.run_id = d.run_id and m.left_out = 'cells') as not_picked
		from declared_cells d join experiment e using (run_id) left join spend s using (run_id, cell) left join sampled using (run_id, cell)
		left join (` + originsSQL + `) o using (run_id, cell)
	)
	from pairs p
	join (select columns('.*') as 'a_\0' from sides) on (a_run_id, a_cell) = (p.baseline_run_id, p.baseline)
	join (select columns('.*') as 'b_\0' from sides) on (b_run_id, b_cell) = (p.run_id, p.cell)
	order by p.cell`

// A pair with nothing that could show a regression in speed, or without a score that its baseline has, gets an unknown one.
// A figure that is held against its own copy has no interval, and its verdict is that it was reused.
const verdictsSQL = `
	with copies as (` + copiesSQL + `)
	select * exclude (copied) replace (
		if(copied, 'reused', verdict) as verdict, if(copied, null, low) as low, if(copied, null, high) as high, if(copied, null, p_value) as p_value,
		if(copied, null, inside_baseline_noise) as inside_baseline_noise)
	from (select *, value = baseline_value and (run_id, cell) in (select (run_id, cell) from copies) as copied from (
		-- Two runs each have the noise, so the gap between them may be √2 times the interval of one.
		select c.*, n.low as published_low, n.high as published_high,
			if(n.high is null, null, abs(ln(c.ratio)) <= greatest(sqrt(2) * ln(n.high / positive(n.value)), ln(1 + p.margin))) as inside_baseline_noise
		from comparisons c
		join pairs p using (run_id, cell)
		left join noise n on (n.run_id, n.cell, n.stage, n.load, n.metric) = (c.baseline_run_id, c.baseline, 'noise', c.load, c.metric)
		union all by name
		select p.* exclude (paired, margin), 'quality:' || b.eval as metric, q.score as value, b.score as baseline_value,
			q.score / nullif(b.score, 0) as ratio, coalesce(q.verdict, 'unknown') as verdict, q.p_value, true as gates
		from pairs p
		join quality b on (b.run_id, b.cell) = (p.baseline_run_id, p.baseline)
		left join quality_comparisons q on (q.run_id, q.cell, q.eval) = (p.run_id, p.cell, b.eval)
		union all by name
		select p.* exclude (paired, margin), 'timing' as metric, 'unknown' as verdict, true as gates
		from pairs p
		where p.cell not in (select cell from comparisons where gates)
			or (p.run_id, p.cell) in (select run_id, cell from cells where status != 'ok')))
	order by cell, metric`

// ReadVerdicts gives a comparison's gaps with all their columns, for a program to read.
func ReadVerdicts(ctx context.Context, q row.Query) (*row.Table, error) { return q(ctx, verdictsSQL) }

// ReadComparison reads the tables of two sides that have been paired.
func ReadComparison(ctx context.Context, q row.Query) (Comparison, error) {
	gaps, err := read[struct {
		Gap
		Inside *bool `col:"inside_baseline_noise"`
	}](ctx, q, gapsOf(verdictsSQL))
	if err != nil {
		return Comparison{}, err
	}
	marks, err := readOne[struct {
		Skipped   bool  `col:"skipped"`
		Simulated bool  `col:"simulated"`
		SetAside  bool  `col:"set_aside"`
		Copies    int64 `col:"copies"`
	}](ctx, q, `
		with compared as (select run_id, cell from pairs union select baseline_run_id, baseline from pairs)
		select (select count(*) from (`+copiesSQL+`)) as copies, exists (from cells where simulated) as simulated,
			exists (from decision semi join compared using (run_id, cell) where skipped) as skipped,
			exists (from (from decision union all by name select false as dropped, false as reopened)
				semi join compared using (run_id, cell) where dropped or reopened) as set_aside`)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Skipped: marks.Skipped, SetAside: marks.SetAside, Simulated: marks.Simulated, Copies: int(marks.Copies)}
	for _, g := range gaps {
		c.Gaps = append(c.Gaps, g.Gap)
		if g.Gates && g.Inside != nil && !*g.Inside {
			c.OutsideNoise++
		}
	}
	if c.Pairs, err = read[Pair](ctx, q, pairsSQL); err != nil {
		return Comparison{}, err
	}
	// Between two runs of one cell, the names would not say which is the faster.
	c.Crossovers, err = read[Crossover](ctx, q, `
		from crossovers
		qualify cell != baseline and (stage = min(stage) filter (stage in ('noise', 'warm')) over () or stage = 'sweep')
		order by cell, stage, load`)
	return c, err
}
