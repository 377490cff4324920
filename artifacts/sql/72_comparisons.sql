-- needs: capacity(run_id, cell, load)
-- needs: decision(run_id, cell, feasible_load, cost_per_request, cost_per_request_low, cost_per_request_high, skipped)
-- needs: declared_cells(run_id, cell, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns, per_hour, purchase, api)
-- needs: declared_cells(measured_as)
-- needs: pairs(git_commit, run_id, cell, baseline_run_id, baseline, paired, margin)
-- needs: points(run_id, cell, stage, load, verdict)
-- needs: repeats(run_id, cell, stage, load, repeat, requests, valid_requests, requests_per_s, output_tokens_per_s)
-- needs: repeats(input_tokens_per_s, ttft_mean_ms, ttft_p50_ms, ttft_p90_ms, ttft_p95_ms, ttft_p99_ms, ttft_at_slo_ms)
-- needs: repeats(tpot_mean_ms, tpot_p50_ms, tpot_p90_ms, tpot_p95_ms, tpot_p99_ms, tpot_at_slo_ms, e2e_mean_ms, e2e_p50_ms)
-- needs: repeats(e2e_p90_ms, e2e_p95_ms, e2e_p99_ms, e2e_at_slo_ms, stall_mean_ms, stall_p50_ms, stall_p90_ms, stall_p95_ms)
-- needs: repeats(stall_p99_ms, stall_at_slo_ms)
-- A row is one metric of a cell against its baseline: the ratio cell / baseline, its interval, and the verdict.
create table comparisons as
-- The two are compared at one everyday load: on their noise repeats, or else on their single warm trials.
with common as (
    select p.*, a.stage, a.load, a.verdict = 'failed' as failed, b.verdict = 'failed' as baseline_failed
    from pairs p
    join points a on (a.run_id, a.cell) = (p.run_id, p.cell) and a.stage in ('noise', 'warm')
    join points b on (b.run_id, b.cell, b.stage, b.load) = (p.baseline_run_id, p.baseline, a.stage, a.load)
    qualify 1 = row_number() over (partition by p.run_id, p.cell order by a.stage)
),
logs as (
    select run_id, cell, stage, load, repeat, metric, value = 0 as zero, ln(positive(value)) as x,
        value is null and overrun and metric like '%at_slo%' as infinite
    from (select run_id, cell, stage, load, repeat, requests > valid_requests and e2e_at_slo_ms is null as overrun,
              columns('^(ttft|tpot|e2e|stall)_.*_ms$|^(requests|output_tokens|input_tokens)_per_s$')
          from repeats where stage in ('noise', 'warm') and requests > 0)
    unpivot include nulls (value for metric in (columns(* exclude (run_id, cell, stage, load, repeat, overrun))))
),
-- Paired sides are held to the repeats that both have. One in which nothing arrived has no figure.
shared as (
    select c.run_id, c.cell, list(a.repeat) as numbers
    from common c
    join repeats a using (run_id, cell, stage, load)
    join repeats b on (b.run_id, b.cell, b.stage, b.load, b.repeat) = (c.baseline_run_id, c.baseline, c.stage, c.load, a.repeat)
    where c.paired
    group by all
    having count(*) >= 2
),
sides as (
    select c.run_id, c.cell, side.of_baseline, metric, count(*) as n, count(x) as finite,
        bool_or(infinite) as infinite, count(*) filter (zero) = count(*) and count(*) >= 2 as zero,
        list(repeat order by repeat) as numbers, list(x order by repeat) as xs
    from common c
    cross join (values (false), (true)) side(of_baseline)
    left join shared s using (run_id, cell)
    join logs l on (l.run_id, l.cell, l.stage, l.load)
        = (if(of_baseline, c.baseline_run_id, c.run_id), if(of_baseline, c.baseline, c.cell), c.stage, c.load)
    where s.numbers is null or list_contains(s.numbers, l.repeat)
    group by all
),
matched as (
    select c.*, a.metric, a.n, b.n as m, a.xs, b.xs as ys, c.paired and a.numbers = b.numbers as by_repeat,
        a.finite = a.n and b.finite = b.n and not c.failed and not c.baseline_failed as finite,
        a.infinite and b.finite = b.n and not c.baseline_failed as lost,
        -- A figure that is always 0, such as the TPOT of one-chunk replies, has no logarithm but is plainly the smaller.
        case when c.failed or c.baseline_failed or least(a.n, b.n) < 2 then null
             when a.zero and b.finite = b.n then -1 when b.zero and a.finite = a.n then 1 end as leap,
        if(a.metric like '%per_s', 1, -1) as direction,
        a.metric = if(d.api = 'embeddings', 'requests_per_s', 'output_tokens_per_s')
            or a.metric similar to '.*_(p50|at_slo)_ms' and case split_part(a.metric, '_', 1)
            when 'ttft' then ttft_limit_ns when 'tpot' then tpot_limit_ns
            when 'e2e' then e2e_limit_ns when 'stall' then stall_limit_ns end is not null as gates
    from common c
    join sides a on (a.run_id, a.cell) = (c.run_id, c.cell) and not a.of_baseline
    join sides b on (b.run_id, b.cell, b.metric) = (c.run_id, c.cell, a.metric) and b.of_baseline
    join declared_cells d on (d.run_id, d.cell) = (c.run_id, c.cell)
    where if(d.api = 'embeddings', a.finite + b.finite > 0 or a.metric similar to '(e2e|requests).*',
        a.metric != 'input_tokens_per_s' and (a.finite + b.finite > 0 or a.metric not similar to '(tpot|stall).*'))
),
estimates as (
    select *, if(finite, list_avg(xs) - list_avg(ys), null) as gap,
        list_var_samp(xs) / n as u, list_var_samp(ys) / m as v,
        if(finite, sqrt(if(by_repeat, list_var_samp([x[1] - x[2] for x in list_zip(xs, ys)]) / n, u + v)), null) as error,
        if(by_repeat or u + v = 0, n - 1, (u + v) ^ 2 / (u * u / (n - 1) + v * v / (m - 1)))::double as df
    from matched
),
-- In the step above, each term of the series would work out the error and the degrees of freedom again.
tested as (
    select *, case when error = 0 then (gap = 0)::double when error > 0 then t_tail(gap / error, df) end as p_value from estimates
),
-- Hochberg: the k-th smallest of m p-values is held against 0.05 / (m - k + 1). The last that meets its level gives that level
-- to all before it, and the rest get the next one. It needs tests that are independent or move together, as these do.
-- A family is one figure of the cells that share a baseline. But all that a gate reads is one family, between two runs over every
-- pair, at 0.08: a gate fails on one side only, which makes 0.04 and leaves room for cost and quality.
stepped as materialized (
    select *,
        least(0.05, if(gates, 0.08, 0.05)
            / greatest(1, count(p_value) over family - row_number() over (family order by p_value nulls last, cell, metric) + 1)) as step
    from (select *, [baseline_run_id, if(gates and run_id != baseline_run_id, '', baseline), if(gates, '', metric)] as kin from tested)
    window family as (partition by kin)
),
-- Over thousands of small families, windows would take twice as long as these groups.
families as (
    select kin, met, min(step) filter (p_value > coalesce(met, 0)) as missed
    from stepped join (select kin, max(step) filter (p_value <= step) as met from stepped group by kin) using (kin)
    group by kin, met
),
levels as (
    select *, if(p_value <= met, met, least(step, missed)) as alpha from stepped join families using (kin)
),
quantiles as materialized (
    select alpha, df, t_critical(alpha, df) as t from (select distinct alpha, df from levels where error is not null)
),
timing as (
    select l.git_commit, l.run_id, l.cell, l.baseline, baseline_run_id, load, metric, if(leap = -1, 0, exp(gap)) as ratio,
        exp(gap - t * error) as low, exp(gap + t * error) as high,
        case when lost or failed and not baseline_failed or leap = -direction then 'worse' when leap = direction then 'better'
             else judged(ratio, low, high, margin, direction) end as verdict,
        if(finite, exp(list_avg(xs)), null) as value, if(finite, exp(list_avg(ys)), null) as baseline_value,
        least(n, m) as repeats, by_repeat as paired, p_value, gates
    from levels l
    left join quantiles using (alpha, df)
),
-- A cell that skipped its confirmation is taken to have at least three quarters of the throughput that its search found.
ranges as (
    select run_id, cell, feasible_load, cost_per_request, cost_per_request_low,
        if(skipped, cost_per_request / 0.75, cost_per_request_high) as cost_per_request_high, coalesce(measured_as, cell) as measurement, by_hour
    from decision join (select run_id, cell, measured_as, coalesce(per_hour, purchase) is not null as by_hour from declared_cells) using (run_id, cell)
),
-- Costs differ only when their ranges do not overlap. Losing a capacity that the baseline has is worse at any price.
-- Two prices by the hour for one measurement differ exactly.
cost as (
    select p.git_commit, p.run_id, p.cell, p.baseline, p.baseline_run_id, null::double as load, 'cost_per_request' as metric,
        a.cost_per_request / positive(b.cost_per_request) as ratio,
        if((a.run_id, a.measurement) = (b.run_id, b.measurement) and a.by_hour and b.by_hour, ratio, a.cost_per_request_low / positive(b.cost_per_request_high)) as low,
        if((a.run_id, a.measurement) = (b.run_id, b.measurement) and a.by_hour and b.by_hour, ratio, a.cost_per_request_high / positive(b.cost_per_request_low)) as high,
        if(k.cell is not null and k.load is null and b.feasible_load is not null, 'worse', judged(ratio, low, high, margin, -1)) as verdict,
        a.cost_per_request as value, b.cost_per_request as baseline_value,
        null::bigint as repeats, false as paired, null::double as p_value,
        verdict = 'worse' or positive(b.cost_per_request_high) is not null as gates
    from pairs p
    join ranges a on (a.run_id, a.cell) = (p.run_id, p.cell)
    join ranges b on (b.run_id, b.cell) = (p.baseline_run_id, p.baseline)
    left join capacity k on (k.run_id, k.cell) = (p.run_id, p.cell)
    where coalesce(a.feasible_load, b.feasible_load) is not null
)
from (from timing union all from cost)
order by cell, metric;
