-- A row is the measured requests of one point whose output length falls in one bucket.
create temp macro bucket_of(tokens, edges) as 1 + len([edge for edge in edges if edge < tokens]);

create temp view bucketed as
select cell, stage, load, valid, output_tokens, ttft_ns, tpot_ns, e2e_ns,
    bucket_of(if(valid, output_tokens, requested_tokens), edges) as bucket
from timed, (select edges from experiment)
where in_points and measured;

create table buckets as
select git_commit, run_id, cell, stage, load, bucket,
    if(bucket = 1, 1, edges[bucket - 1] + 1) as from_tokens, edges[bucket] as to_tokens,
    figures.* exclude (cell, stage, load, bucket)
from (
    select cell, stage, load, bucket, count(*) as requests, count(*) filter (valid) as valid_requests,
        avg(output_tokens) filter (valid) as output_tokens_mean,
        avg(ttft_ns) / 1e6 as ttft_mean_ms,
        percentile_agg(ttft_ns, 50) / 1e6 as ttft_p50_ms, percentile_agg(ttft_ns, 95) / 1e6 as ttft_p95_ms,
        avg(tpot_ns) / 1e6 as tpot_mean_ms,
        percentile_agg(tpot_ns, 50) / 1e6 as tpot_p50_ms, percentile_agg(tpot_ns, 95) / 1e6 as tpot_p95_ms,
        avg(e2e_ns) / 1e6 as e2e_mean_ms,
        percentile_agg(e2e_ns, 50) / 1e6 as e2e_p50_ms, percentile_agg(e2e_ns, 95) / 1e6 as e2e_p95_ms
    from bucketed
    group by all
) figures, experiment
order by cell, stage, load, bucket;
