-- needs: capacity(run_id, cell, stage, load)
-- needs: cells(run_id, cell, model, precision, serving, hardware, scenario, slo, position)
-- needs: decision(*)
-- needs: declared_cells(*)
-- needs: experiment(run_id, experiment, dirty, started_at, parent_run_id, method, utilization)
-- needs: points(run_id, cell, stage, load, ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms)
-- needs: spend(run_id, cell, per_hour)
-- A row is a row of `decision`, with all that it takes to read it beside those of other runs.
-- Readers also run this file alone, on the stored tables of any number of runs that were sealed without it.
-- So it joins by run, calls no macro, and supplies the columns that the first release did not have.
create table tidy as
with decided as (
    from decision union all by name
    (select null::double as ttft_at_capacity_ms, null::double as tpot_at_capacity_ms,
        null::double as e2e_at_capacity_ms, null::double as stall_at_capacity_ms limit 0)
),
declared as (from declared_cells union all by name (select null::double as per_million_cached_input limit 0))
select d.git_commit, d.run_id, e.experiment, e.started_at, e.dirty, e.parent_run_id, e.method,
    d.cell, c.model, c.precision, c.serving, c.hardware, d.workload, t.engine,
    c.scenario, c.slo, t.percentile as slo_percentile,
    t.ttft_limit_ns / 1e6 as slo_ttft_ms, t.tpot_limit_ns / 1e6 as slo_tpot_ms,
    t.e2e_limit_ns / 1e6 as slo_e2e_ms, t.stall_limit_ns / 1e6 as slo_stall_ms,
    -- Unlike `costs`, `spend` has the price of a cell with no capacity too.
    s.per_hour as price_per_hour, t.per_million_input, t.per_million_cached_input, t.per_million_output, e.utilization,
    coalesce(d.ttft_at_capacity_ms, p.ttft_at_slo_ms) as ttft_at_capacity_ms,
    coalesce(d.tpot_at_capacity_ms, p.tpot_at_slo_ms) as tpot_at_capacity_ms,
    coalesce(d.e2e_at_capacity_ms, p.e2e_at_slo_ms) as e2e_at_capacity_ms,
    coalesce(d.stall_at_capacity_ms, p.stall_at_slo_ms) as stall_at_capacity_ms,
    d.* exclude (git_commit, run_id, cell, workload, ttft_at_capacity_ms, tpot_at_capacity_ms, e2e_at_capacity_ms, stall_at_capacity_ms)
from decided d
left join experiment e using (run_id)
left join cells c using (run_id, cell)
left join declared t using (run_id, cell)
left join spend s using (run_id, cell)
left join capacity k using (run_id, cell)
left join points p using (run_id, cell, stage, load)
order by e.started_at, d.run_id, d.workload, d.chosen desc, d.eligible desc, d.cost_per_request nulls last, c.position;
