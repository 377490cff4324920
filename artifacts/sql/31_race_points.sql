-- needs: counted(cell, trial, stage, load)
-- needs: declared_cells(cell, scenario, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns, sweep, max_load)
-- needs: experiment(search, required_memory_headroom)
-- needs: kinds(cell, of_sessions, requests_per_session)
-- needs: points(git_commit, run_id, cell, stage, load, scenario, requests, valid_requests, verdict, requests_per_s)
-- needs: points(ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms, memory_headroom)
-- A row is a point as a race reads it. `sample` is how many independent requests it rests on: those of one session come together.
create table race_points as
with judged_points as (
    select p.*, of_sessions, p.scenario = 'server' as rates, if(of_sessions, greatest(1, requests_per_session), 1) as per_arrival,
        of_sessions or coalesce(requests_per_session > 1, false) as cached,
        coalesce(verdict = 'pass' and memory_headroom < required_memory_headroom, false) as short_of_memory,
        1e6 * ttft_at_slo_ms / ttft_limit_ns as ttft_strain,
        1e6 * greatest(tpot_at_slo_ms / tpot_limit_ns, e2e_at_slo_ms / e2e_limit_ns, stall_at_slo_ms / stall_limit_ns) as other_strain
    from points p join declared_cells d using (cell) join kinds using (cell), (select required_memory_headroom from experiment)
    where stage in ('sweep', 'recheck') and d.max_load is not null
),
numbered as (select cell, stage, load, list(trial order by trial) as trials from counted group by all)
select git_commit, run_id, cell, stage, load, n.trials, if(short_of_memory, 'slow', p.verdict) as verdict,
    if(rates, load * per_arrival, positive(requests_per_s)) as requests_per_s,
    if(p.scenario = 'offline', null, positive(greatest(ttft_strain, other_strain))) as strain,
    coalesce(not rates and p.verdict = 'slow' and ttft_strain > 1 and ttft_strain <= 1.5 and coalesce(other_strain, 0) <= 1, false) as shaky, cached,
    greatest(1, case when rates then requests when of_sessions then least(load, valid_requests) else valid_requests end)::double as sample
from judged_points p join numbered n using (cell, stage, load)
order by cell, stage, load;

-- A row of `bounds` is the most requests a second that a raced cell could serve inside the SLO, with the trials that show it.
-- It is the most over the loads that passed and the gaps between the points, up to the first firm miss.
-- A cell is `overturned` if a later launch has served more than its search's bound.
create temp table bounds as
with usable as (
    select cell, stage, load, trials, verdict = 'pass' as passes, requests_per_s as per_s, strain, shaky, cached,
        requests_per_s * allowance(sample, len(trials)) as most,
        scenario, scenario = 'server' as rates, max_load, coalesce(list_min(sweep), 1) as least_load, if(search, null, sweep) as only_loads,
        load > coalesce(max(load) filter (passes) over series, 0) as past_the_edge
    from race_points join (select cell, scenario, sweep, max_load from declared_cells) using (cell), (select search from experiment)
    where verdict in ('pass', 'slow', 'failed')
    window series as (partition by cell, stage)
),
-- A narrow miss of TTFT alone is firm only once a load half as high again has missed too.
firmed as (
    select *, past_the_edge and (not shaky or load >= 1.5 * min(load) filter (past_the_edge) over (partition by cell, stage)) as firm,
        coalesce(lag(load) over rising, 0) as lower_load, lag(most) over rising as lower_most,
        -- Less load gives no more throughput, unless the server is thrashing. A fall shows that it is, and a far miss that it may be.
        -- Conversations that outgrow their cache can lose most of their throughput within a few streams.
        -- With no latency limit, another point must show that this one is not on the way down.
        case when lag(per_s) over rising > 1.1 * per_s then null
             when cached then if(passes, 2, null)
             when scenario = 'offline' then if(lower_load > 0 or lead(load) over rising >= 1.5 * load and 1.1 * lead(per_s) over rising >= per_s, 1, null)
             when passes or strain <= 3 then 1
             when strain > 3 then greatest(2, sqrt(strain)) end as gain_below
    from usable
    window rising as (partition by cell, stage order by load)
),
gaps as (
    select *, min(load) filter (firm) over series as wall, max(load) over series as last_load,
        case when only_loads is not null then list_max([x for x in only_loads if lower_load < x and x < load])
             when rates or load > least_load then load end as top
    from firmed
    window series as (partition by cell, stage)
    qualify load <= coalesce(wall, 'inf')
),
-- More load makes no request faster, so across a gap throughput grows at most in proportion.
by_stage as (
    select cell, stage, list_sort(flatten(list(trials))) as trials, max(per_s) filter (passes) as most_passed,
        coalesce(max(greatest(
            if(passes, coalesce(most, 'inf'), null),
            if(top is null, null, coalesce(least(lower_most * top / positive(lower_load),
                most * if(rates, top / load, gain_below)), 'inf')),
            if(wall is null and load = last_load and load < max_load, coalesce(most * max_load / load, 'inf'), null))), 'inf') as per_s
    from gaps
    group by cell, stage
)
select cell, overturned, if(overturned, null, nullif(per_s, 'inf')) as best_possible_per_s, trials, rechecks
from (
    select cell, min(per_s) as per_s, first(trials order by per_s, stage desc) as trials,
        coalesce(any_value(most_passed) filter (stage = 'recheck') > any_value(per_s) filter (stage = 'sweep'), false) as overturned
    from by_stage group by cell
)
left join (select cell, list_sort(flatten(list(trials))) as rechecks from race_points where stage = 'recheck' group by cell) using (cell);
