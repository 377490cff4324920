-- needs: counted(cell, stage, load, launch)
-- needs: experiment(method)
-- needs: spreads_of_repeats(cell, stage, load, metric, value, repeats, spread)
-- needs: this(*)
-- A row is one metric of a repeated point, with its 95 % interval over the repeats.
-- A pooled tail leans on its slowest repeats, so Student's interval for it must be taken at 97 % to cover 95. Method 1 did not.
create table noise as
with quantiles as materialized (
    select repeats, tail, if(tail and method >= 2, 0.03, 0.05) as alpha,
        t_critical(alpha, repeats - 1) / sqrt(repeats) as two_sided, t_critical(2 * alpha, repeats - 1) / sqrt(repeats) as one_sided
    from (select distinct repeats from spreads_of_repeats where repeats >= 2), (values (false), (true)) t(tail), (select method from experiment)
),
launches as (select cell, stage, load, nullif(count(distinct launch), 0) as launches from counted group by all)
select this.*, cell, stage, load, metric, repeats, value,
    value * exp(-two_sided * spread) as low,
    value * exp(two_sided * spread) as high,
    (high - low) / (2 * positive(value)) as floor,
    value * exp(one_sided * spread) as upper_bound,
    launches
from (select *, metric similar to '.*_(p9.|at_slo)_ms' as tail from spreads_of_repeats)
left join quantiles using (repeats, tail) join launches using (cell, stage, load), this
order by cell, stage, load, metric;
