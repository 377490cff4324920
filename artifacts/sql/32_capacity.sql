-- needs: cells(cell, scenario, slo, machine)
-- needs: counted(cell, stage, slo)
-- needs: events(cell, kind, machine)
-- needs: experiment(margin, search)
-- needs: kinds(cell, of_sessions, requests_per_session)
-- needs: loads(cell, stage, load, scenario, requests, valid_requests, requests_per_s, passing_per_s, verdict, is_rung, best)
-- needs: noise(cell, stage, load, metric, value, low, high)
-- needs: raced(cell, set_aside, searched)
-- needs: rungs(cell, stage, load, scenario, requests, valid_requests, requests_per_s, headroom, verdict, short_of_memory)
-- needs: rungs(only_slow, complete, strain, surely_misses, holds)
-- needs: this(*)
-- A row of `edges` is a cell's ladder of one stage: the lowest rung that missed, the one that passed below it, and the highest that held.
-- An open loop's throughput is its rate, which the windows' own counts only blur. But one of sessions is `offered` no
-- rate of requests: they come more slowly from a slow server, so its throughput is measured, as a closed loop's is.
create temp table edges as
with marks as (
    select cell, stage, scenario, min(load) filter (verdict != 'pass') over ladder as missed_load,
        {load: load, strain: strain, per_s: requests_per_s, valid: valid_requests / requests, headroom: headroom,
         only_slow: only_slow, short: short_of_memory} as rung, holds, surely_misses
    from rungs where complete
    window ladder as (partition by cell, stage)
),
ends as (
    select cell, stage, scenario = 'server' as rates, rates and not of_sessions as offered, missed_load,
        any_value(rung) filter (rung.load = missed_load) as missed,
        arg_max(rung, rung.load) filter (rung.load < coalesce(missed_load, 'inf')) as passed,
        arg_max(rung, rung.load) filter (rung.load < coalesce(missed_load, 'inf') and holds) as held,
        min(rung.load) filter (surely_misses) as sure_miss
    from marks join kinds using (cell)
    group by cell, stage, scenario, of_sessions, missed_load
),
-- The estimate is where the straight line between the two, in logarithms, meets the limit. A rung that missed for
-- another reason than latency puts it half-way at most, and one with no finite percentile no way at all.
-- The range reaches as far above it as the rung that held is below.
crossings as (
    select *, if(missed.strain > 0, passed.strain / (passed.strain - missed.strain), null) as share,
        passed.load * coalesce(pow(missed_load / passed.load,
            case when missed.short or missed.strain is null then 0 when missed.only_slow then coalesce(share, 0.5) else least(share, 0.5) end), 1) as crossing,
        if(missed is null, passed.load, least(greatest(crossing ^ 2 / held.load, missed_load), if(rates, sure_miss, sure_miss - 1))) as reach,
        -- How throughput grows with streams or sessions.
        coalesce(greatest(0, least(1, ln(positive(missed.per_s) / positive(passed.per_s)) / ln(missed_load / passed.load))), 0) as growth
    from ends
)
select cell, stage, offered, missed_load, passed, held,
    if(rates, crossing, floor(crossing + 1e-9)) as estimated_load,
    if(offered, estimated_load * passed.valid, passed.per_s * pow(estimated_load / passed.load, growth)) as per_s,
    if(offered, reach * passed.valid, passed.per_s * pow(if(rates, reach, floor(reach + 1e-9)) / passed.load, growth)) as reach_per_s
from crossings;

-- A row is a swept cell's capacity: the load to run it at, and its throughput at the edge of the SLO, with a range.
-- It has one if any load passes below the lowest rung that missed, so a looser SLO never takes it away.
create table capacity as
with skips as (
    select distinct cell from events join cells using (cell, machine) anti join (from counted where stage = 'confirm') using (cell)
    where kind = 'skipped'
),
-- The quote's launches chose nothing, so they replace the confirmation's.
latest as (from edges qualify stage = max(stage) over (partition by cell)),
searches as (
    select c.cell, bool_and(t.slo = c.slo or c.scenario = 'offline') as own_slo, e.search and own_slo and count(s.cell) > 0 as skipped
    from cells c join counted t using (cell) left join skips s using (cell), experiment e
    -- What a race saw of a cell before it dropped it is no capacity.
    where t.stage in ('sweep', 'import') and cell not in (select cell from raced where set_aside and not searched)
    group by c.cell, e.search
),
candidates as (
    select l.*, l.load < coalesce(g.missed_load, 'inf') as unrefuted, max(passing_per_s) filter (unrefuted) over (partition by cell) as most
    from loads l left join latest g using (cell)
    where not is_rung
),
swept as (
    select cell, min(load) filter (best) as best_swept_load,
        first({stage: stage, load: load} order by load, stage) filter (unrefuted and passing_per_s >= (1 - margin) * most) as pick
    from candidates, experiment
    group by cell
),
-- Under another SLO than the search's, the ladder may lie far below the edge. It counts if the sweep has nothing better.
picks as (
    select cell, skipped, best_swept_load, g.stage is not null as laddered,
        g.passed is not null and (own_slo or g.missed_load is not null or coalesce(swept.pick.load <= g.passed.load, true)) as on_ladder,
        on_ladder and g.held is not null as confirmed,
        if(on_ladder, {stage: g.stage, load: coalesce(g.held.load, g.passed.load)}, swept.pick) as pick,
        (own_slo or on_ladder) and laddered and not confirmed as doubtful
    from searches left join swept using (cell) left join latest g using (cell)
),
misses as (
    select k.cell, min(p.load) as missed_load, arg_min_null(if(p.scenario = 'server' and not of_sessions, p.load, p.requests_per_s), p.load) as missed_per_s
    from picks k join loads p using (cell) join kinds using (cell) left join latest g using (cell)
    where not p.is_rung and p.verdict not in ('pass', 'too_few') and p.load > if(on_ladder, g.passed.load, k.pick.load)
    group by k.cell
),
-- More load makes no request faster, so up to the load that missed, throughput grows at most in proportion.
-- The requests of one session come together, so there chance goes by the number of streams, and an open loop may reach all that its sessions hold.
ceilings as (
    select cell, max(greatest(requests_per_s, if(of_sessions and scenario = 'server', load * requests_per_session, null)))
        * arg_max_null(if(next_verdict in ('slow', 'failed'), next_load / load, null), load)
        * allowance(arg_max(if(of_sessions and scenario != 'server', least(load, valid_requests), valid_requests), load), 1) as best_possible_per_s
    from (select cell, load, scenario, verdict, requests_per_s, valid_requests,
              lead(load) over rising as next_load, lead(verdict) over rising as next_verdict
          from loads where stage = 'sweep' window rising as (partition by cell order by load))
    join kinds using (cell)
    where verdict = 'pass' and valid_requests > 0
    group by cell
),
throughputs as (select cell, stage, load, low, high / positive(value) as factor from noise where metric = 'requests_per_s')
select this.*, k.cell, k.pick.stage as stage, k.pick.load as load, k.confirmed, k.best_swept_load,
    coalesce(if(on_ladder, g.missed_load, null), m.missed_load) as missed_load,
    if(on_ladder, g.per_s, p.requests_per_s) as requests_per_s,
    case when not k.confirmed then null when g.offered then least(g.held.load * g.held.valid, g.per_s) else least(n.low, g.per_s) end as requests_per_s_low,
    case when k.skipped then best_possible_per_s
         when k.confirmed then nullif(greatest(g.reach_per_s, if(g.missed_load is null, m.missed_per_s, null)) * if(g.offered, 1, top.factor), 0)
    end as requests_per_s_high,
    best_possible_per_s, k.skipped,
    if(on_ladder, g.estimated_load, k.pick.load) as estimated_load,
    if(on_ladder and g.offered, p.load * p.valid_requests / p.requests, p.requests_per_s) as requests_per_s_at_load,
    choice.per_s as choice_per_s, choice.held.headroom as choice_headroom, k.doubtful
from picks k
cross join this
left join latest g on g.cell = k.cell
left join edges choice on (choice.cell, choice.stage) = (k.cell, 'confirm') and k.pick.stage = 'quote'
left join loads p on (p.cell, p.stage, p.load) = (k.cell, k.pick.stage, k.pick.load)
left join throughputs n on (n.cell, n.stage, n.load) = (p.cell, p.stage, p.load)
left join throughputs top on (top.cell, top.stage, top.load) = (g.cell, g.stage, g.passed.load)
left join misses m on m.cell = k.cell
left join ceilings on ceilings.cell = k.cell
order by k.cell;
