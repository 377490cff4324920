-- needs: capacity(cell, stage, load)
-- needs: cells(git_commit, run_id, cell, workload, scenario, position)
-- needs: costs(cell, load, cost_per_request, cost_per_request_low, cost_per_request_high, cost_per_million_output_tokens)
-- needs: costs(cost_per_million_input_tokens)
-- needs: declared_cells(cell, scenario, everyday_load)
-- needs: energy(cell, stage, load, wall_tokens_per_joule, wall_joules_per_stream, device_tokens_per_joule)
-- needs: energy(device_joules_per_stream)
-- needs: kinds(cell, embeds)
-- needs: noise(cell, stage, load, metric, low, high, floor)
-- needs: points(cell, stage, load, verdict, output_tokens_per_s, input_tokens_per_s, e2e_p90_ms)
-- needs: query_latency(cell, stage, load, trial, p99_ms)
-- A row is a cell's headline: the one figure that its scenario is read by, and the point that it comes from.
create table headlines as
with chosen as (
    select p.*
    from points p
    join declared_cells d using (cell)
    left join capacity k using (cell)
    where p.stage != 'speed' and case
        when d.scenario in ('single-stream', 'multi-stream') or d.scenario = 'offline' and k.load is null
            -- An import has no everyday load, so its highest stands for one.
            then p.load = d.everyday_load or p.stage = 'import'
        else p.stage = k.stage and p.load = k.load end
    qualify 1 = row_number() over (partition by cell order by list_position(['noise', 'quote', 'confirm', 'warm', 'sweep', 'import'], p.stage), p.load desc)
)
select c.git_commit, c.run_id, cell, c.workload, c.scenario, p.stage, p.load,
    c.metric,
    case when p.verdict = 'failed' then null when c.scenario = 'offline' then if(embeds, p.input_tokens_per_s, p.output_tokens_per_s)
        when c.scenario = 'single-stream' then p.e2e_p90_ms when c.scenario = 'multi-stream' then q.p99_ms
        else k.cost_per_request end as value,
    if(k.load = p.load, k.cost_per_million_output_tokens, null) as cost_per_million_output_tokens,
    e.wall_joules_per_stream, e.device_joules_per_stream, e.wall_tokens_per_joule, e.device_tokens_per_joule,
    if(value_of_cost, k.cost_per_request_low, n.low) as low, if(value_of_cost, k.cost_per_request_high, n.high) as high, n.floor as noise_floor,
    if(k.load = p.load, k.cost_per_million_input_tokens, null) as cost_per_million_input_tokens
from (
    select *, case scenario when 'offline' then if(embeds, 'input_tokens_per_s', 'output_tokens_per_s') when 'single-stream' then 'e2e_p90_ms'
        when 'multi-stream' then 'query_p99_ms' else 'cost_per_request' end as metric, metric = 'cost_per_request' as value_of_cost
    from cells join kinds using (cell)
) c
left join chosen p using (cell)
left join (from query_latency where trial is null) q using (cell, stage, load)
left join energy e using (cell, stage, load)
left join noise n using (cell, stage, load, metric)
left join costs k using (cell)
order by c.position;
