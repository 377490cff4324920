-- A row of `scored` is one output of a cell's latest pass of each kind, with its newest score under the declared scorer.
create temp table scored as
with passes as (
    select cell, max(trial) as trial from counted where stage in ('quality', 'disagreement') group by cell, stage, variant
),
newest as (
    select cell, trial, request, scorer, setting, arg_max(score, revision) as score from scores group by all
)
select o.cell, t.stage, t.variant, t.load, o.request, o.eval, o.item, t.valid, coalesce(o.full_text, o.output) as text,
    if(t.valid, s.score, 0) as score, t.output_tokens, t.e2e_ns
from outputs o
join passes using (cell, trial)
join timed t using (cell, trial, request)
join cells c using (cell)
left join declared_evals e on (e.workload, e.eval) = (c.workload, o.eval)
left join newest s on (s.cell, s.trial, s.request, s.scorer, s.setting) = (o.cell, o.trial, o.request, e.scorer, e.setting)
where t.measured;
