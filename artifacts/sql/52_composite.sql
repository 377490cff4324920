-- A row is one metric of one point under one mix: the mixture in which a request of bucket b weighs w_b / n_b.
-- A failure is infinitely slow, so a mean that includes one, or a percentile that lands on one, is null.
create table composite as
with long as (
    select cell, stage, load, bucket, valid,
        unnest(['ttft', 'tpot', 'e2e']) as metric, unnest([ttft_ns, tpot_ns, e2e_ns]) as ns
    from bucketed
),
defined as materialized (from long where ns is not null or not valid),
sizes as (
    select cell, stage, load, metric, bucket, count(*) as n, count(ns) as finite, avg(ns) as mean_ns from defined group by all
),
wanted as (
    select p.cell, p.stage, p.load, w.mix, m.metric, w.bucket, w.share, s.n, s.finite, s.mean_ns
    from points p
    join cells c using (cell)
    join weights w using (workload)
    cross join (values ('ttft'), ('tpot'), ('e2e')) m(metric)
    left join sizes s using (cell, stage, load, metric, bucket)
    where p.load is not null
),
mixtures as (
    select cell, stage, load, mix, metric,
        coalesce(steady_sum(if(n is null, share, null)), 0) as empty_share,
        steady_sum(share * (n - finite) / n) / (1 - empty_share) as failed_share,
        steady_sum(share * mean_ns) / (1 - empty_share) as mean_ns,
        empty_share <= 0.01 + 1e-9 as usable
    from wanted
    group by cell, stage, load, mix, metric
),
-- Weights are whole multiples of 1e-18, so that a running sum does not depend on the order of adding.
ranked as (
    select cell, stage, load, mix, metric, ns,
        sum(round(1e18 * share / n / (1 - empty_share))::bigint)
            over (partition by cell, stage, load, mix, metric order by ns rows unbounded preceding) / 1e18 + 1e-9 as rank
    from defined
    join wanted using (cell, stage, load, metric, bucket)
    join mixtures using (cell, stage, load, mix, metric)
    where usable and ns is not null
),
percentiles as (
    select cell, stage, load, mix, metric,
        min(ns) filter (rank >= 0.50) / 1e6 as p50_ms, min(ns) filter (rank >= 0.90) / 1e6 as p90_ms,
        min(ns) filter (rank >= 0.95) / 1e6 as p95_ms, min(ns) filter (rank >= 0.99) / 1e6 as p99_ms
    from ranked
    group by all
)
select this.*, cell, stage, load, mix, metric,
    if(usable and failed_share = 0, mean_ns / 1e6, null) as mean_ms, p50_ms, p90_ms, p95_ms, p99_ms,
    empty_share, if(usable, failed_share, null) as failed_share
from mixtures left join percentiles using (cell, stage, load, mix, metric), this
order by cell, stage, load, mix, metric;
