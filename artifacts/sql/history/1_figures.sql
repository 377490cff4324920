-- This folder is not stored with a run: it reads many. A table named past_* has a few columns of every run's table of that name,
-- and is empty unless the variable `metric` needs it.

-- A row of `figures` is one metric of one cell in one run. It is `lost` where that run showed the cell to have none: it holds
-- the SLO at no load, or its requests failed. It is `testable` where a comparison has something to go by.
create temp view figures as
with decided as (
    select d.*, k.cell is not null and k.load is null as lost, 3600 * requests_per_s_low as slowest, 3600 * requests_per_s_high as fastest
    from past_decision d left join past_capacity k using (run_id, cell)
),
everyday as (
    from past_points qualify 1 = row_number() over (partition by run_id, cell order by stage, load)
),
pooled as (
    select run_id, cell, stage, load, metric, value
    from everyday unpivot (value for metric in (columns('_ms$|_per_s$')))
)
select run_id, cell, f.metric, f.value, f.low, f.high, lost and f.metric not like 'peak%' as lost,
    f.value is not null and (f.low + f.high is not null or skipped and coalesce(f.low, f.high) is not null) as testable,
    if(f.metric like 'peak%', null, reason) as reason, eligible or f.metric like 'peak%' as eligible
from (
    select run_id, cell, lost, skipped, reason, eligible, unnest([
        {metric: 'cost_per_request', value: cost_per_request, low: cost_per_request_low, high: cost_per_request_high},
        {metric: 'requests_per_hour', value: requests_per_hour, low: slowest, high: fastest},
        {metric: 'feasible_load', value: feasible_load, low: null, high: null},
        {metric: 'peak_output_tokens_per_s', value: peak_output_tokens_per_s, low: null, high: null},
        {metric: 'peak_input_tokens_per_s', value: peak_input_tokens_per_s, low: null, high: null}]) as f
    from decided)
union all
select run_id, cell, metric, coalesce(n.value, p.value), low, high, false, low + high is not null, null, true
from pooled p full join past_noise n using (run_id, cell, stage, load, metric)
semi join (from everyday where verdict is distinct from 'failed') using (run_id, cell, stage, load)
union all
-- The SLO's percentile counts a failure as infinitely slow, and so can be lost where the point has not failed.
select run_id, cell, getvariable('metric'), null, null, null, true, false,
    if(verdict = 'failed', 'its requests failed at the everyday load', 'too many requests failed at the everyday load'), false
from everyday
where verdict = 'failed' and getvariable('metric') similar to '\w+_ms|(requests|input_tokens|output_tokens)_per_s'
    or requests > valid_requests and e2e_at_slo_ms is null and getvariable('metric') like '%_at_slo_ms'
union all
select run_id, cell, 'quality:' || eval, score, low, high, false, low + high is not null, null, true from past_quality;

-- A row of `circumstances` is a cell in one run. Two can be compared if their `terms` are equal. These are the terms on which
-- `assay compare` refuses, less those of money and of scoring where the metric does not depend on them.
create temp view circumstances as
select run_id, cell, d.position, e.method, e.seed, e.margin, c.simulated, c.reused_from, c.error, d.slo, d.percentile, k.feasible_load,
    d.currency, s.per_hour, d.per_million_input, d.per_million_cached_input, d.per_million_output,
    [concat('workload content=', w.content),
     concat('scenario=', (d.scenario, d.arrivals, d.prefix, d.gap_cv, d.think_ns, d.batch)::varchar),
     concat('everyday load=', d.everyday_load),
     concat('SLO=', d.slo),
     concat('being simulated=', c.simulated),
     -- Methods 1 and 2 mean the same by a figure, but for an open loop's.
     concat('method=', if(d.scenario = 'server', e.method, greatest(e.method, 2))),
     concat('currency=', if(getvariable('metric') = 'cost_per_request', d.currency, null)),
     concat('utilization=', if(getvariable('metric') = 'cost_per_request', e.utilization, null)),
     concat('quality set=', (q.content, q.max_output_tokens)::varchar),
     concat('scorer=', (q.scorer, q.setting, coalesce(q.scorer_version, 1))::varchar)] as terms
from past_runs
join past_declared_cells d using (run_id)
join past_experiment e using (run_id)
left join past_cells c using (run_id, cell)
left join past_decision k using (run_id, cell)
left join past_spend s using (run_id, cell)
left join past_workloads w using (run_id, workload)
left join (from past_declared_evals where 'quality:' || eval = getvariable('metric')) q using (run_id, workload);

-- A row of `series` is the metric of a cell in one run, whether or not that run measured it.
create temp view series as
select c.*, f.value, f.low, f.high, f.lost, f.testable, f.eligible, coalesce(f.reason, c.error) as reason
from circumstances c left join (from figures where metric = getvariable('metric')) f using (run_id, cell);
