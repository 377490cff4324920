-- needs: declared_cells(cell, cards, nodes)
-- needs: points(git_commit, run_id, cell, stage, load, scenario, window_s, requests_per_s, output_tokens_per_s)
-- needs: readings(cell, stage, load, metric, mean, rise, covered_s, coverage)
-- A row is a point whose power was measured throughout its windows: at the wall, by the cards' own counters, or both.
-- The two are never added or swapped: the cards' leaves out the rest of the system.
create table energy as
with sources as (
    select cell, stage, load, metric,
        -- A node that could not be read leaves no gap in the readings of the other nodes' cards.
        if(min(coverage) >= 0.999 and count(watts) = count(*) and (metric = 'wall_power_w' or nodes is null or count(*) >= cards),
           positive(steady_sum(watts)), null) as watts
    from (select *, if(metric = 'wall_power_w', mean, rise / covered_s) as watts from readings)
    join (select cell, nodes, cards from declared_cells) using (cell)
    where metric in ('wall_power_w', 'gpu_energy_j')
    group by cell, stage, load, metric, nodes, cards
),
power as (
    select cell, stage, load,
        max(watts) filter (metric = 'wall_power_w') as wall_watts, max(watts) filter (metric = 'gpu_energy_j') as device_watts
    from sources
    where watts is not null
    group by all
),
-- A stream is one request, or in multi-stream one query.
work as (
    select *, positive(requests_per_s / if(scenario = 'multi-stream', load, 1)) as streams_per_s from points
)
select git_commit, run_id, cell, stage, load,
    wall_watts, wall_watts * window_s as wall_joules,
    output_tokens_per_s / wall_watts as wall_tokens_per_joule, wall_watts / streams_per_s as wall_joules_per_stream,
    device_watts, device_watts * window_s as device_joules,
    output_tokens_per_s / device_watts as device_tokens_per_joule, device_watts / streams_per_s as device_joules_per_stream
from power join work using (cell, stage, load)
order by cell, stage, load;
