-- needs: points(cell, stage, load, verdict, output_tokens_per_s)
-- needs: this(*)
-- A row is a cell's throughput curve, read from its sweep or from imported benchmarks.
create table curves as
with sweep as (
    select cell, load, verdict, output_tokens_per_s,
        max(output_tokens_per_s) over (partition by cell) as peak,
        lead(verdict) over rising as next_verdict,
        lead(output_tokens_per_s) over rising as next_tokens_per_s
    from points where stage in ('sweep', 'import')
    window rising as (partition by cell order by load)
),
marks as (
    select cell, max(peak) as peak, max(load) as last_load,
        min(load) filter (output_tokens_per_s = peak) as peak_load,
        min(load) filter (output_tokens_per_s >= 0.95 * peak) as near_peak_load,
        min(load) filter (verdict = 'failed') as collapse_load,
        arg_min(if(next_verdict = 'failed' or next_tokens_per_s < peak / 2, 'cliff', 'gentle'), load)
            filter (output_tokens_per_s = peak) as shape
    from sweep
    group by cell
)
select this.*, cell, peak_load, nullif(near_peak_load, last_load) as plateau_load, collapse_load, shape,
    peak as peak_output_tokens_per_s, last_load
from marks, this
order by cell;
