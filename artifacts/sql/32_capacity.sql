-- A row is a swept cell's capacity: the load at which its cost is taken, and the range of its throughput.
create table capacity as
-- A search confirms the SLO that it ran under, and no other.
with searches as (
    select c.cell, e.search and bool_and(t.slo = c.slo or c.scenario = 'offline') as searched
    from cells c join counted t using (cell), experiment e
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
    select cell, searched,
        min(load) filter (stage != 'confirm' and requests_per_s >= (1 - margin) * most_in_stage) as best_swept_load,
        first({stage: stage, load: load} order by load, stage) filter (
            if(searched, stage = 'confirm', requests_per_s >= (1 - margin) * most)) as pick
    from searches left join candidates using (cell), experiment
    group by cell, searched
),
misses as (
    select k.cell, min(p.load) as missed_load,
        arg_min_null(if(c.scenario = 'server', p.load, p.requests_per_s), p.load) as missed_per_s
    from picks k
    join cells c using (cell)
    join points p using (cell)
    where p.stage in ('sweep', 'import') and p.verdict not in ('pass', 'too_few') and p.load > k.pick.load
    group by k.cell
)
select this.*, k.cell, k.pick.stage as stage, k.pick.load as load, coalesce(k.pick.stage = 'confirm', false) as confirmed,
    k.best_swept_load, m.missed_load, p.requests_per_s,
    n.low as requests_per_s_low,
    if(n.high is null, null, greatest(n.high, m.missed_per_s)) as requests_per_s_high
from picks k
cross join this
left join points p on (p.cell, p.stage, p.load) = (k.cell, k.pick.stage, k.pick.load)
left join noise n on (n.cell, n.stage, n.load, n.metric) = (p.cell, p.stage, p.load, 'requests_per_s')
left join misses m on m.cell = k.cell
order by k.cell;
