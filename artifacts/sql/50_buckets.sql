-- needs: experiment(git_commit, run_id, edges)
-- needs: kinds(cell, embeds)
-- needs: latencies(*)
-- needs: windows(point, cell, stage, load, trial)
-- A row is the measured requests of one point whose output length falls in one bucket. Embeddings have none.
create temp macro bucket_spread(ns) as {n: count(ns), mean: avg(ns), marks: quantile_disc(ns, [0.50, 0.95])};

-- Lengths are few and requests many.
create temp table token_buckets as
select tokens, bucket_of(tokens, edges) as bucket from (select distinct tokens from latencies), experiment;

create temp view bucketed as
select l.*, bucket from latencies l join token_buckets b on b.tokens is not distinct from l.tokens where measured;

create temp view point_numbers as select point, cell, stage, load from windows where trial is null;

create temp table bucket_figures as
select point, bucket, count(*) as requests, how_many(valid) as valid_requests, avg(if(valid, tokens, null)) as output_tokens_mean,
    bucket_spread(ttft_ns) as ttft, bucket_spread(tpot_ns) as tpot, bucket_spread(e2e_ns) as e2e
from bucketed
group by all;

create table buckets as
select git_commit, run_id, cell, stage, load, bucket,
    if(bucket = 1, 1, edges[bucket - 1] + 1) as from_tokens, edges[bucket] as to_tokens,
    requests, valid_requests, output_tokens_mean,
    ttft.mean / 1e6 as ttft_mean_ms, ttft.marks[1] / 1e6 as ttft_p50_ms, ttft.marks[2] / 1e6 as ttft_p95_ms,
    tpot.mean / 1e6 as tpot_mean_ms, tpot.marks[1] / 1e6 as tpot_p50_ms, tpot.marks[2] / 1e6 as tpot_p95_ms,
    e2e.mean / 1e6 as e2e_mean_ms, e2e.marks[1] / 1e6 as e2e_p50_ms, e2e.marks[2] / 1e6 as e2e_p95_ms
from bucket_figures join point_numbers using (point) join kinds using (cell), experiment
where not embeds
order by cell, stage, load, bucket;
