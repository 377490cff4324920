-- needs: declared_cells(cell, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns)
-- needs: experiment(margin, repeats, required_memory_headroom)
-- needs: points(git_commit, run_id, cell, stage, load, scenario, trials, requests, valid_requests, verdict, requests_per_s)
-- needs: points(headroom, backlog_growing, memory_headroom)
-- needs: spreads_of_repeats(cell, stage, load, metric, value, repeats, spread)
-- A row of `loads` is a point that bears on a capacity. One with too little free memory does not pass, unless none of the cell's has enough.
create temp table loads as
with judged_points as (
    select *, coalesce(memory_headroom >= required_memory_headroom, false) as fits,
        verdict = 'pass' and not fits and bool_or(fits) over (partition by cell) as short_of_memory,
        if(verdict = 'pass' and not short_of_memory and load is not null, requests_per_s, null) as passing_per_s
    from points, (select repeats, margin, required_memory_headroom from experiment)
    where stage in ('sweep', 'import', 'confirm', 'quote')
),
-- The best load is the lowest that passes within the margin of the most requests a second.
near_best as (select *, passing_per_s >= (1 - margin) * max(passing_per_s) over (partition by cell, stage) as near from judged_points)
select git_commit, run_id, cell, stage, load, scenario, trials, requests, valid_requests, requests_per_s, passing_per_s, headroom,
    if(short_of_memory, 'slow', near_best.verdict) as verdict, short_of_memory, near_best.verdict = 'slow' and not backlog_growing as only_slow,
    stage in ('confirm', 'quote') as is_rung, repeats * if(scenario = 'server', 2, 1) as wanted,
    not is_rung and load = min(load) filter (near) over (partition by cell, stage) as best
from near_best;

-- A row of `rungs` is a load that is repeated around the edge of the SLO. Its `strain` is the logarithm of the worst
-- ratio of a percentile to its limit. It holds if it passes and each limit's whole 95 % interval is inside the limit.
-- A window is too short to show a slight overload, so a rate must also be inside the limits half-way to the next rung.
-- While trials are lacking, the interval is the one that the full number would give at the same spread.
create temp table rungs as
with limits as (
    unpivot (select cell, ttft_limit_ns as ttft_at_slo_ms, tpot_limit_ns as tpot_at_slo_ms,
                    e2e_limit_ns as e2e_at_slo_ms, stall_limit_ns as stall_at_slo_ms from declared_cells)
    on columns(* exclude (cell)) into name metric value limit_ns
),
limited as (
    select cell, stage, load, value * 1e6 / limit_ns as ratio, spread, repeats + greatest(0, wanted - trials) as n
    from loads join limits using (cell) left join spreads_of_repeats using (cell, stage, load, metric)
    where is_rung
),
quantiles as materialized (select n, t_critical(0.05, n - 1) / sqrt(n) as t from (select distinct n from limited where n >= 2)),
strains as (
    select cell, stage, load, ln(positive(max(ratio))) as strain,
        bool_and(coalesce(ratio * exp(t * spread) <= 1, false)) as inside, bool_or(ratio * exp(-t * spread) > 1) as outside
    from limited left join quantiles using (n)
    group by all
)
select loads.*, trials >= wanted as complete, strain, verdict != 'client_limited' and coalesce(outside, false) as surely_misses,
    verdict = 'pass' and coalesce(inside, true)
        and (scenario != 'server' or strain is null or lead(load) over rising is null or coalesce(strain + lead(strain) over rising <= 0, false)) as holds
from loads left join strains using (cell, stage, load)
where is_rung
window rising as (partition by cell, stage order by load);

-- A row is a load that was repeated to confirm it.
create table confirmations as
select git_commit, run_id, cell, load, complete and holds as held from rungs where stage = 'confirm' order by cell, load;
