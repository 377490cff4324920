-- needs: points(cell, stage, load, trials)
-- needs: samples(cell, stage, load, trial, requests_per_s, output_tokens_per_s, ttft_mean_ms, ttft_p50_ms, ttft_p90_ms)
-- needs: samples(ttft_p95_ms, ttft_p99_ms, ttft_at_slo_ms, tpot_mean_ms, tpot_p50_ms, tpot_p90_ms, tpot_p95_ms, tpot_p99_ms)
-- needs: samples(tpot_at_slo_ms, e2e_mean_ms, e2e_p50_ms, e2e_p90_ms, e2e_p95_ms, e2e_p99_ms, e2e_at_slo_ms, stall_mean_ms)
-- needs: samples(stall_p50_ms, stall_p90_ms, stall_p95_ms, stall_p99_ms, stall_at_slo_ms)
-- needs: this(*)
-- A row is one metric of a repeated point, with its 95 % interval over the repeats.
create table noise as
with figures as (
    unpivot (select cell, stage, load, trial, columns('^(ttft|tpot|e2e|stall)_.*_ms$|^(requests|output_tokens)_per_s$')
             from samples where stage in ('noise', 'confirm'))
    on columns(* exclude (cell, stage, load, trial)) into name metric value value
),
spreads as (
    select pooled.cell, pooled.stage, pooled.load, pooled.metric, pooled.value, p.trials as repeats,
        -- A repeat with no logarithm leaves the interval unbounded, unless all are 0, as is the TPOT of one-chunk replies.
        case
            when p.trials < 2 then null
            when count(*) filter (one.value = 0) = p.trials then 0
            when count(positive(one.value)) = p.trials
                then sqrt(steady_sum((ln(positive(one.value)) - ln(positive(pooled.value))) ^ 2) / (p.trials - 1) / p.trials)
        end as error
    from figures pooled
    join points p using (cell, stage, load)
    left join figures one on (one.cell, one.stage, one.load, one.metric) = (pooled.cell, pooled.stage, pooled.load, pooled.metric)
        and one.trial is not null
    where pooled.trial is null
    group by pooled.cell, pooled.stage, pooled.load, pooled.metric, pooled.value, p.trials
),
quantiles as materialized (
    select repeats, t_critical(0.05, repeats - 1) as two_sided, t_critical(0.10, repeats - 1) as one_sided
    from (select distinct repeats from spreads where repeats >= 2)
)
select this.*, cell, stage, load, metric, repeats, value,
    value * exp(-two_sided * error) as low,
    value * exp(two_sided * error) as high,
    (high - low) / (2 * positive(value)) as floor,
    value * exp(one_sided * error) as upper_bound
from spreads left join quantiles using (repeats), this
order by cell, stage, load, metric;
