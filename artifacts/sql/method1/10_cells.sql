-- needs: declared_cells(git_commit, run_id, cell, position, model, precision, serving, hardware, workload, baseline, simulated)
-- needs: declared_cells(scenario, slo)
-- needs: events(cell, event, kind, text, machine)
-- needs: facts(cell, event, fact, observed)
-- A row is a cell: what was declared, and how its measurement ended.
create table cells as
with latest as (
    select cell,
        arg_max(kind, event) filter (kind in ('provisioned', 'finished', 'error')) as ending,
        arg_max(text, event) filter (kind = 'error') as error,
        arg_max(machine, event) filter (kind = 'provisioned') as machine
    from events
    group by cell
),
seen as (
    select cell, arg_max(observed, event) filter (fact = 'simulated') = 'true' as simulated,
        try_cast(arg_max_null(observed, event) filter (fact = 'context_length') as bigint) as context_length
    from facts
    group by cell
),
models as (
    select count(distinct model) as models, any_value(model) filter (baseline) as baseline_model from declared_cells
)
select d.git_commit, d.run_id, d.cell, d.model, d.precision, d.serving, d.hardware, d.workload,
    case ending when 'finished' then 'ok' when 'error' then 'error' else 'unfinished' end as status,
    if(ending = 'error', error, null) as error,
    if(models = 1 or d.model = baseline_model, 'closed', 'open') as division,
    d.simulated or coalesce(seen.simulated, false) as simulated,
    d.baseline, d.scenario, if(d.scenario = 'offline', 'no latency limit', d.slo) as slo, seen.context_length, machine, d.position,
    null::varchar as reused_from, null::varchar as measured_as
from declared_cells d
cross join models
left join latest using (cell)
left join seen using (cell)
order by d.position;
