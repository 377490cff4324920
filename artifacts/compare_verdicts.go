package artifacts

import "context"

// A pair with nothing that could show a regression in speed, or without a score that its baseline has, gets an unknown one.
const comparedRows = `
	from (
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
			or (p.run_id, p.cell) in (select run_id, cell from cells where status != 'ok'))
	order by cell, metric`

// Verdicts has a row for each metric of each pair of cells, quality included. A gate fails on a row that
// is marked "gates" and whose verdict is "worse" or "unknown", and on any cell in Unmatched.
func (c *Comparison) Verdicts(ctx context.Context) (*Table, error) { return c.Query(ctx, comparedRows) }
