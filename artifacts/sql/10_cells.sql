-- needs: declared_cells(git_commit, run_id, cell, position, model, precision, serving, hardware, workload, baseline, simulated)
-- needs: declared_cells(scenario, slo, measured_as)
-- needs: events(cell, event, kind, text, machine)
-- needs: experiment(reused_runs)
-- needs: facts(cell, event, fact, observed)
-- needs: matrix(model, baseline)
-- needs: trials(run_id, cell, trial, status, machine)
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
-- A cell that has started again on another machine is no longer reused.
origins as (
    select cell, machine, arg_min(run_id, trial) as measured_by from trials where status = 'complete' group by all
),
-- The baseline names the closed division's model even if it was left out.
models as (
    select count(distinct model) as models,
        coalesce(any_value(model) filter (baseline), (select min(m.model) from matrix m where m.baseline)) as baseline_model
    from declared_cells
)
select d.git_commit, d.run_id, d.cell, d.model, d.precision, d.serving, d.hardware, d.workload,
    case ending when 'finished' then 'ok' when 'error' then 'error' else 'unfinished' end as status,
    if(ending = 'error', error, null) as error,
    if(models = 1 or d.model = baseline_model, 'closed', 'open') as division,
    d.simulated or coalesce(seen.simulated, false) as simulated,
    d.baseline, d.scenario, if(d.scenario = 'offline', 'no latency limit', d.slo) as slo, seen.context_length, machine, d.position,
    if(list_contains(reused_runs, measured_by), measured_by, null) as reused_from, d.measured_as
from declared_cells d
cross join models
cross join (select reused_runs from experiment)
left join latest using (cell)
left join seen using (cell)
left join origins using (cell, machine)
order by d.position;
