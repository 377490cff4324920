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
