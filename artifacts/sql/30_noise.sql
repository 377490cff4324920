-- needs: counted(cell, stage, load, launch)
-- needs: spreads_of_repeats(cell, stage, load, metric, value, repeats, spread)
-- needs: this(*)
-- A row is one metric of a repeated point, with its 95 % interval over the repeats.
create table noise as
with quantiles as materialized (
    select repeats, t_critical(0.05, repeats - 1) / sqrt(repeats) as two_sided, t_critical(0.10, repeats - 1) / sqrt(repeats) as one_sided
    from (select distinct repeats from spreads_of_repeats where repeats >= 2)
),
launches as (select cell, stage, load, nullif(count(distinct launch), 0) as launches from counted group by all)
select this.*, cell, stage, load, metric, repeats, value,
    value * exp(-two_sided * spread) as low,
    value * exp(two_sided * spread) as high,
    (high - low) / (2 * positive(value)) as floor,
    value * exp(one_sided * spread) as upper_bound,
    launches
from spreads_of_repeats left join quantiles using (repeats) join launches using (cell, stage, load), this
order by cell, stage, load, metric;
