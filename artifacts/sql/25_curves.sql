-- needs: kinds(cell, embeds)
-- needs: points(cell, stage, load, verdict, output_tokens_per_s, input_tokens_per_s)
-- needs: raced(cell, partial)
-- needs: this(*)
-- A row is a cell's throughput curve, read from its sweep or from imported benchmarks. Embeddings are measured by their input.
-- A race stops short of the peak, and gives none.
create table curves as
with sweep as (
    select cell, load, verdict, embeds, if(embeds, input_tokens_per_s, output_tokens_per_s) as tokens_per_s,
        max(tokens_per_s) over (partition by cell) as peak,
        lead(verdict) over rising as next_verdict,
        lead(tokens_per_s) over rising as next_tokens_per_s
    from points join kinds using (cell) where stage in ('sweep', 'import') and cell not in (select cell from raced where partial)
    window rising as (partition by cell order by load)
),
marks as (
    select cell, embeds, max(peak) as peak, max(load) as last_load,
        min(load) filter (tokens_per_s = peak) as peak_load,
        min(load) filter (tokens_per_s >= 0.95 * peak) as near_peak_load,
        min(load) filter (verdict = 'failed') as collapse_load,
        arg_min(if(next_verdict = 'failed' or next_tokens_per_s < peak / 2, 'cliff', 'gentle'), load)
            filter (tokens_per_s = peak) as shape
    from sweep
    group by cell, embeds
)
select this.*, cell, peak_load, nullif(near_peak_load, last_load) as plateau_load, collapse_load, shape,
    if(embeds, null, peak) as peak_output_tokens_per_s, last_load, if(embeds, peak, null) as peak_input_tokens_per_s
from marks, this
order by cell;
