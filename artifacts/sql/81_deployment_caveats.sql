-- needs: balance(cell, stage, load, replica, role, source, load_share, load_ratio, lopsided)
-- needs: capacity(cell, stage, load)
-- needs: fallen(cell, stage, load, device, fall)
-- needs: members(cell, number, replica)
-- needs: points(cell, stage, load)
-- needs: readings(cell, stage, load, metric, device)
-- Caveats on how the load fell among a cell's servers, and on whether each could be read.
create temp view deployment_caveats(rank, cell, kind, qualifies, text) as
-- A cell is read at its capacity, or else at its everyday load, or else at its lowest.
with read_at as (
    select cell, p.stage, p.load
    from points p left join capacity k using (cell)
    qualify 1 = row_number() over (partition by cell
        order by (p.stage = k.stage and p.load = k.load) is true desc, p.stage in ('noise', 'warm') desc, p.stage = 'speed', p.stage, p.load)
),
shares as (from balance semi join read_at using (cell, stage, load) join (select cell, replica, number from members) using (cell, replica)),
-- An engine with no metrics has no readings at all, which needs no word.
unread as (
    select cell, stage, load, replica
    from (select distinct cell, stage, load from readings where server_metric(metric)) join members using (cell)
    anti join (select cell, stage, load, device as replica from readings where server_metric(metric)) using (cell, stage, load, replica)
)
select 5, cell, 'idle_replica', 'balance',
    printf('at a load of %s, %s got no request, and is paid for all the same: there were too few sessions, or the router passes it by',
        said(load), string_agg(replica, ', ' order by role desc, number))
from shares where load_share = 0 group by cell, load
union all
select 5, cell, 'lopsided', 'balance',
    printf('at a load of %s, %s took %s of the load where %s would be even, which is beyond chance: check the router''s policy, and whether one server is slower',
        said(load), replica, percent(load_share), percent(load_share / load_ratio))
from shares where lopsided and load_share > 0
qualify 1 = row_number() over (partition by cell, role order by abs(load_ratio - 1) desc, load_ratio desc, number)
union all
select distinct 7, cell, 'balance_unknown', 'balance', 'the replies do not say which server answered, and the servers'' own counters do not tell, so the balance of load is unknown'
from shares where source is null
union all
select 5, cell, 'counter_fell', 'telemetry',
    printf('%s''s counter of %s fell from %s to %s during a trial: it was started again, or is a router that answers from each replica in turn (see replicaUrls). '
        || 'No figure from its metrics is given at %s', coalesce(device, 'the server'), replace(min(fall).metric, '_', ' '),
        printf('%.15g', min(fall).was), printf('%.15g', min(fall).became), string_agg(stage || ' ' || said(load), ', ' order by stage, load))
from fallen group by cell, device
union all
select 6, cell, 'unread_replica', 'telemetry',
    printf('%s gave no readings at %s, so the deployment has no queue, batch or KV figures there', string_agg(distinct replica, ', ' order by replica),
        string_agg(distinct stage || ' ' || said(load), ', ' order by stage || ' ' || said(load)))
from unread group by cell;
