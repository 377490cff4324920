-- needs: bucket_figures(point, bucket, requests, valid_requests, ttft, tpot, e2e)
-- needs: bucketed(point, ttft_ns, tpot_ns, e2e_ns, bucket)
-- needs: cells(cell, workload)
-- needs: kinds(cell, embeds)
-- needs: point_numbers(point, cell, stage, load)
-- needs: point_spreads(point, ttft, tpot, e2e)
-- needs: this(*)
-- needs: weights(workload, mix, bucket, share)
-- A row is one metric of one point under one mix: the mixture in which a request of bucket b weighs w_b / n_b.
-- A failure is infinitely slow, so a mean that includes one, or a percentile that lands on one, is null.

-- Among requests a metric goes by its number `m`, which is quicker to group by than its name.
create temp table metrics as
from (values (1::tinyint, 'ttft'), (2, 'tpot'), (3, 'e2e')) m(m, metric);

create temp view bucket_metrics as
select point, bucket, m, [ttft, tpot, e2e][m] as spread, requests - valid_requests as failures from bucket_figures, metrics;

-- A row is one bucket of one mixture. `n` counts its failures too, and is null if it has no request.
create temp table mix_parts as
select point, mix, m, bucket, share, nullif(spread.n + failures, 0) as n, spread.n as finite, spread.mean as mean_ns
from point_numbers
join cells using (cell)
join kinds using (cell)
join weights using (workload)
cross join metrics
left join bucket_metrics using (point, m, bucket)
where load is not null and not embeds;

create temp table mixtures as
select point, mix, m,
    coalesce(steady_sum(if(n is null, share, null)), 0) as empty_share,
    steady_sum(share * (n - finite) / n) / (1 - empty_share) as failed_share,
    steady_sum(share * mean_ns) / (1 - empty_share) as mean_ns,
    empty_share <= 0.01 + 1e-9 as usable
from mix_parts
group by point, mix, m;

-- Weights are whole multiples of 1e-18, so that a running sum does not depend on the order of adding.
create temp table request_weights as
select point, mix, m, bucket, round(1e18 * share / n / (1 - empty_share))::bigint as weight
from mix_parts join mixtures using (point, mix, m)
where usable and n is not null;

create temp macro reaches(weight, percentile) as weight / 1e18 + 1e-9 >= percentile / 100;

-- To sort few requests, latencies are first counted in bins. The width of a bin changes the work, and never a figure.
create temp macro bin_width(spread) as 1 + (spread.marks[4] - spread.marks[1]) // 256;

create temp macro binned_metric(number, latency, spread) as table
select point, bucket, number::tinyint as m, latency as ns, latency // width as bin
from bucketed join (select point, bin_width(spread) as width from point_spreads) using (point)
where latency is not null;

create temp view binned as
from binned_metric(1, ttft_ns, ttft) union all from binned_metric(2, tpot_ns, tpot) union all from binned_metric(3, e2e_ns, e2e);

-- A row is the bin that holds a percentile, with the weight of all bins before it.
create temp table deciding_bins as
with counts as (select point, m, bucket, bin, count(*) as n from binned group by all),
bins as (select point, mix, m, bin, sum(n * weight) as inside from counts join request_weights using (point, m, bucket) group by all),
running as (select *, sum(inside) over (partition by point, mix, m order by bin rows unbounded preceding) - inside as before from bins)
select distinct point, mix, m, bin, before
from running, (values (50), (90), (95), (99)) p(percentile)
where reaches(before + inside, percentile) and not reaches(before, percentile);

-- Only the requests in those bins are sorted.
create table composite as
with ranked as (
    select point, mix, m, ns,
        before + sum(sum(weight)) over (partition by point, mix, m, bin order by ns rows unbounded preceding) as weight
    from binned join (from deciding_bins join request_weights using (point, mix, m)) using (point, m, bucket, bin)
    group by point, mix, m, bin, before, ns
),
found as (
    select point, mix, m,
        min(ns) filter (reaches(weight, 50)) / 1e6 as p50_ms, min(ns) filter (reaches(weight, 90)) / 1e6 as p90_ms,
        min(ns) filter (reaches(weight, 95)) / 1e6 as p95_ms, min(ns) filter (reaches(weight, 99)) / 1e6 as p99_ms
    from ranked
    group by all
)
select this.*, cell, stage, load, mix, metric,
    if(usable and failed_share = 0, mean_ns / 1e6, null) as mean_ms, p50_ms, p90_ms, p95_ms, p99_ms,
    empty_share, if(usable, failed_share, null) as failed_share
from mixtures join point_numbers using (point) join metrics using (m) left join found using (point, mix, m), this
order by cell, stage, load, mix, metric;
