-- needs: buckets(run_id, cell, stage, load, bucket, from_tokens, to_tokens, requests, valid_requests, output_tokens_mean)
-- needs: buckets(e2e_mean_ms)
-- needs: rivals(git_commit, run_id, cell, baseline_run_id, baseline, margin)
-- A row is an output length at which two cells, at the same load, trade places on mean end-to-end latency.
-- It is interpolated between the two nearest buckets in which they differ by more than the margin.
create table crossovers as
with gaps as (
    select r.git_commit, r.run_id, r.cell, r.baseline, r.baseline_run_id, a.stage, a.load, a.bucket,
        (a.output_tokens_mean + b.output_tokens_mean) / 2 as tokens, a.e2e_mean_ms - b.e2e_mean_ms as gap_ms
    from rivals r
    join buckets a using (run_id, cell)
    join buckets b on (b.run_id, b.cell, b.stage, b.load, b.from_tokens, b.to_tokens)
        is not distinct from (r.baseline_run_id, r.baseline, a.stage, a.load, a.from_tokens, a.to_tokens)
    where abs(a.e2e_mean_ms - b.e2e_mean_ms) > r.margin * b.e2e_mean_ms
        and a.valid_requests = a.requests and b.valid_requests = b.requests
),
neighbours as (
    select *, lead(tokens) over rising as next_tokens, lead(gap_ms) over rising as next_gap_ms
    from gaps
    window rising as (partition by cell, baseline, stage, load order by bucket)
)
select git_commit, run_id, cell, baseline, baseline_run_id, stage, load,
    tokens + (next_tokens - tokens) * gap_ms / (gap_ms - next_gap_ms) as output_tokens,
    tokens as after_tokens, next_tokens as before_tokens,
    if(gap_ms < 0, cell, baseline) as faster_when_short, if(gap_ms < 0, baseline, cell) as faster_when_long
from neighbours
where gap_ms * next_gap_ms < 0
order by cell, baseline, stage, load, bucket;
