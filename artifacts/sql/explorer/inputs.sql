-- needs: capacity(*)
-- needs: cells(*)
-- needs: counted(*)
-- needs: credited(*)
-- needs: declared_cells(*)
-- needs: entrants(*)
-- needs: events(*)
-- needs: experiment(*)
-- needs: kinds(*)
-- needs: noise(*)
-- needs: points(*)
-- needs: prices(*)
-- needs: race_points(*)
-- needs: raced(*)
-- needs: spreads_of_repeats(*)
-- needs: trials(*)
-- needs: windows(*)
-- What a report's script needs to decide again under other limits and prices: every statistic, and none that depends on those.
-- It is derived for a report, and stored nowhere. A list of four is of e2e, TTFT, TPOT and stall.

create temp view bearing as from points where stage in ('sweep', 'import', 'confirm', 'quote', 'recheck');

-- The least limit for which `holds` is true, given the slowest of the latencies that are known.
create temp macro least_limit(slowest, known, defined, failures, percentile) as
    if(defined > 0 and known >= nearest_rank(defined + failures, percentile), slowest[known + 1 - nearest_rank(defined + failures, percentile)], null)::double;
create temp macro least_limits(ns, ours_ns, depth, defined, failures, percentile) as [
    least_limit(max(ns, depth), count(ns), defined, failures, percentile),
    least_limit(max(ns - ours_ns, depth), count(ns - ours_ns), defined, failures, percentile)];

-- A row of `thresholds` is a point, with the least limit that each latency holds: as measured, and at best.
-- Only the requests over the percentile are kept, and DuckDB keeps fewer than a million.
create temp table thresholds as
with depths as (
    select point, least(999999, requests + 1 - nearest_rank(requests, percentile)) as depth
    from windows w join bearing p on (p.cell, p.stage) = (w.cell, w.stage) and p.load is not distinct from w.load
    where w.trial is null
),
parts as (
    select *, lag_ns + coalesce(client_ttft_delay_ns, 0) as our_ttft_ns, lag_ns + coalesce(client_delay_ns, 0) as our_e2e_ns,
        coalesce(client_delay_ns, 0) / (output_tokens - unstreamed_tokens - 1) as our_tpot_ns, greatest(client_delay_ns, 0) as our_stall_ns
    from credited join depths using (point)
)
select cell, stage, load, how_many(good) as n, how_many(measured and not valid) as failures,
    least_limits(if(good, e2e_ns, null), our_e2e_ns, depth, n, failures, percentile) as e2e,
    least_limits(if(good, ttft_ns, null), our_ttft_ns, depth, n, failures, percentile) as ttft,
    least_limits(if(good, tpot_ns, null), our_tpot_ns, depth, how_many(good and tpot_ns is not null), failures, percentile) as tpot,
    least_limits(if(good, stall_ns, null), our_stall_ns, depth, how_many(good and stall_ns is not null), failures, percentile) as stall,
    n - sum(credit_from_sent) / 1e9 > greatest(0.05 * n, sqrt(n)) as behind_at_best,
    failures > 0 and failures = how_many(measured and (outcome = 'client' or outcome = 'timeout' and our_e2e_ns * 2 > end_ns - scheduled_ns)) as failures_ours
from parts
group by cell, stage, load, percentile;

-- A row of `explored_points` is a point that bears on a capacity or on a race's bound.
create temp table explored_points as
with spread_rungs as (from spreads_of_repeats where stage in ('confirm', 'quote') and metric like '%_at_slo_ms' and repeats >= 2),
quantiles as materialized (select repeats, t_critical(0.05, repeats - 1) / sqrt(repeats) as t from (select distinct repeats from spread_rungs)),
intervals as (
    select cell, stage, load, [
        max(t * spread) filter (metric = 'e2e_at_slo_ms'), max(t * spread) filter (metric = 'ttft_at_slo_ms'),
        max(t * spread) filter (metric = 'tpot_at_slo_ms'), max(t * spread) filter (metric = 'stall_at_slo_ms')] as log_radius
    from spread_rungs join quantiles using (repeats)
    group by cell, stage, load
),
throughputs as (select cell, stage, load, low, high / positive(value) as factor from noise where metric = 'requests_per_s')
select p.cell, p.stage, p.load, p.verdict, p.requests, p.valid_requests, p.requests_per_s,
    [e2e_at_slo_ms, ttft_at_slo_ms, tpot_at_slo_ms, stall_at_slo_ms] as latency_ms,
    nullif([h.e2e[1], h.ttft[1], h.tpot[1], h.stall[1]], [round(1e6 * ms) for ms in latency_ms]) as least_limit_ns,
    [h.e2e[2], h.ttft[2], h.tpot[2], h.stall[2]] as least_limit_at_best_ns,
    backlog_growing, (backlog_growing and h.behind_at_best) is not false as behind_at_best, failures_ours,
    if(required_memory_headroom is null, null, memory_headroom) as memory_headroom,
    p.trials >= e.repeats * if(p.scenario = 'server', 2, 1) and p.stage in ('confirm', 'quote') as complete,
    i.log_radius, n.low as requests_per_s_low, n.factor as high_factor,
    if(p.stage = 'sweep' and valid_requests > 0,
       allowance(if(of_sessions and p.scenario != 'server', least(p.load, valid_requests), valid_requests), 1), null) as allowance,
    r.requests_per_s as race_per_s, allowance(r.sample, len(r.trials)) as race_allowance,
    ((per_million_input - cache_discount * coalesce(cached_share, 0)) * input_tokens_per_s
        + if(embeds, 0, per_million_output * output_tokens_per_s)) / positive(p.requests_per_s) / 1e6 as by_token,
    coalesce(per_hour / (utilization * (3600 * positive(p.requests_per_s))), by_token) as cost_per_request
from bearing p
cross join experiment e
join kinds using (cell)
join prices using (cell)
left join thresholds h on (h.cell, h.stage) = (p.cell, p.stage) and h.load is not distinct from p.load
left join intervals i on (i.cell, i.stage, i.load) = (p.cell, p.stage, p.load)
left join throughputs n on (n.cell, n.stage, n.load) = (p.cell, p.stage, p.load)
left join race_points r on (r.cell, r.stage, r.load) = (p.cell, p.stage, p.load);

-- A row of `explored_cells` is a cell: its price, how it was searched, and the `faults` that no limit and no price can mend.
create temp table explored_cells as
with sweeps as (select cell, list_sort(list(distinct slo)) as swept_under from counted where stage in ('sweep', 'import') group by cell),
marks as (
    select cell, bool_or(kind = 'skipped') as skipped, list_sort(list(distinct text) filter (kind = 'searched')) as searched_under
    from events join cells using (cell, machine)
    group by cell
)
select c.cell, d.slo, c.hardware, coalesce(c.measured_as, c.cell) as measurement, prices.per_hour, prices.pricing,
    d.max_load, if(d.max_load is null, null, d.sweep) as sweep, kinds.requests_per_session, swept_under, searched_under,
    marks.skipped and c.cell not in (select cell from counted where stage = 'confirm') as skipped, set_aside, vetted,
    joined([part for part in string_split(e.missed, '; ')
        if not regexp_matches(part, '^(no capacity:|no confirmed capacity|require\.memoryHeadroom:)')]) as faults
from cells c
join declared_cells d using (cell)
join prices using (cell)
join kinds using (cell)
join entrants e using (cell)
left join sweeps using (cell)
left join marks using (cell)
left join raced using (cell);

-- Method 1 finds a capacity by rules that the script does not have, so there it is given the capacity, and moves no limit.
create temp view explored_capacity as select capacity.* from capacity, experiment where method = 1;

-- A row of `recounts` is a cell, and an SLO under which other trials of it count: `another` is any that no trial was run under.
create temp view recounts as
select distinct cell, if(t.slo = d.slo, 'another', t.slo) as slo from trials t join declared_cells d using (cell) where ended_early != 'pass';
