-- needs: cells(cell, scenario, slo, machine)
-- needs: confirmations(cell, load, held)
-- needs: counted(cell, stage, slo)
-- needs: events(cell, kind, machine)
-- needs: experiment(margin, search)
-- needs: noise(cell, stage, load, metric, low, high)
-- needs: points(cell, stage, load, valid_requests, verdict, requests_per_s)
-- needs: this(*)
-- A row is a swept cell's capacity: the load at which its cost is taken, and the range of its throughput.
create table capacity as
-- A search confirms the SLO that it ran under, and no other. One that skipped its confirmation counts as a plain sweep.
with skips as (
    select distinct cell from events join cells using (cell, machine) anti join (from counted where stage = 'confirm') using (cell)
    where kind = 'skipped'
),
searches as (
    select c.cell, e.search and bool_and(t.slo = c.slo or c.scenario = 'offline') as bisected,
        bisected and count(s.cell) > 0 as skipped, bisected and not skipped as searched
    from cells c join counted t using (cell) left join skips s using (cell), experiment e
    where t.stage in ('sweep', 'import')
    group by c.cell, e.search
),
candidates as (
    select p.cell, p.stage, p.load, p.requests_per_s,
        max(p.requests_per_s) over (partition by p.cell) as most,
        max(p.requests_per_s) over (partition by p.cell, p.stage) as most_in_stage
    from points p
    join searches using (cell)
    left join confirmations using (cell, load)
    where p.stage in ('sweep', 'import', 'confirm') and p.verdict = 'pass' and p.load is not null and p.requests_per_s is not null
        and (p.stage = 'confirm' and held or p.stage != 'confirm' and (searched or held is null))
),
-- Of two rates that held, the lower is the one that leaves room for chance in the number of arrivals.
picks as (
    select cell, searched, skipped,
        min(load) filter (stage != 'confirm' and requests_per_s >= (1 - margin) * most_in_stage) as best_swept_load,
        first({stage: stage, load: load} order by load, stage) filter (
            if(searched, stage = 'confirm', requests_per_s >= (1 - margin) * most)) as pick
    from searches left join candidates using (cell), experiment
    group by cell, searched, skipped
),
misses as (
    select k.cell, min(p.load) as missed_load,
        arg_min_null(if(c.scenario = 'server', p.load, p.requests_per_s), p.load) as missed_per_s
    from picks k
    join cells c using (cell)
    join points p using (cell)
    where p.stage in ('sweep', 'import') and p.verdict not in ('pass', 'too_few') and p.load > k.pick.load
    group by k.cell
),
-- More load makes no request faster, so up to the load that missed, throughput grows at most in proportion.
-- The last factor allows for chance in a single trial.
ceilings as (
    select cell, max(requests_per_s) * arg_max_null(if(next_verdict in ('slow', 'failed'), next_load / load, null), load)
        * (1 + 1 / sqrt(arg_max(valid_requests, load))) as best_possible_per_s
    from (select cell, load, verdict, requests_per_s, valid_requests, lead(load) over rising as next_load, lead(verdict) over rising as next_verdict
          from points where stage = 'sweep' window rising as (partition by cell order by load))
    where verdict = 'pass' and valid_requests > 0
    group by cell
)
select this.*, k.cell, k.pick.stage as stage, k.pick.load as load, coalesce(k.pick.stage = 'confirm', false) as confirmed,
    k.best_swept_load, m.missed_load, p.requests_per_s,
    n.low as requests_per_s_low,
    case when k.skipped then best_possible_per_s when n.high is not null then greatest(n.high, m.missed_per_s) end as requests_per_s_high,
    best_possible_per_s, k.skipped,
    k.pick.load as estimated_load, p.requests_per_s as requests_per_s_at_load,
    null::double as choice_per_s, null::double as choice_headroom, false as doubtful
from picks k
cross join this
left join points p on (p.cell, p.stage, p.load) = (k.cell, k.pick.stage, k.pick.load)
left join noise n on (n.cell, n.stage, n.load, n.metric) = (p.cell, p.stage, p.load, 'requests_per_s')
left join misses m on m.cell = k.cell
left join ceilings on ceilings.cell = k.cell
order by k.cell;
