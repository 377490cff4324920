-- needs: cells(cell, workload)
-- needs: counted(cell, trial, stage, variant)
-- needs: declared_evals(workload, eval, scorer, setting, scorer_version)
-- needs: outputs(cell, trial, request, eval, item, output, full_text, calls)
-- needs: scores(cell, trial, request, scorer, setting, revision, score, scorer_version)
-- needs: timed(cell, trial, stage, load, variant, request, output_tokens, requested_tokens, finish_reason, valid, measured)
-- needs: timed(e2e_ns)
-- A row of `scored` is one output of a cell's latest pass of each kind, with its newest score under the declared
-- version of the declared scorer.
create temp table scored as
with passes as (
    select cell, max(trial) as trial from counted where stage in ('quality', 'disagreement') group by cell, stage, variant
),
newest as (
    select cell, trial, request, scorer, coalesce(scorer_version, 1) as version, setting, arg_max(score, revision) as score from scores group by all
)
select o.cell, t.stage, t.variant, t.load, o.request, o.eval, o.item, t.valid, coalesce(o.full_text, o.output) as text,
    if(t.valid, s.score, 0) as score, t.output_tokens, t.e2e_ns,
    t.finish_reason, t.requested_tokens, trim(o.output, e' \n') = '' and o.calls is null as unanswered, e.scorer, o.output, o.calls
from outputs o
join passes using (cell, trial)
join timed t using (cell, trial, request)
join cells c using (cell)
left join declared_evals e on (e.workload, e.eval) = (c.workload, o.eval)
left join newest s on (s.cell, s.trial, s.request, s.scorer, s.version, s.setting)
    = (o.cell, o.trial, o.request, e.scorer, coalesce(e.scorer_version, 1), e.setting)
where t.measured;
