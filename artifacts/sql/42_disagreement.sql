-- needs: scored(cell, stage, variant, load, request, valid, text)
-- needs: this(*)
-- A row is a cell: how often the same prompt got another text, at the same load and at four times that.
-- Only prompts that were answered in all three passes count.
create temp macro first_difference(a, b) as first_unlike(string_split(a, ''), string_split(b, ''));

create table disagreement as
with texts as (
    select cell,
        any_value(text) filter (variant = 'first') as first,
        any_value(text) filter (variant = 'same_load') as same,
        any_value(text) filter (variant = 'other_load') as other
    from scored
    where stage = 'disagreement' and valid
    group by cell, request
    having count(*) = 3
),
counts as (
    select cell, count(*) as prompts,
        count(*) filter (same != first) / count(*) as same_load_rate,
        count(*) filter (other != first) / count(*) as other_load_rate,
        percentile_agg(first_difference(first, same), 50) as same_load_diverges_at,
        percentile_agg(first_difference(first, other), 50) as other_load_diverges_at,
        count(*) filter (same != first and other = first) as only_same,
        count(*) filter (same = first and other != first) as only_other
    from texts
    group by cell
),
passes as (
    select cell, max(load) filter (variant = 'first') as load, max(load) filter (variant = 'other_load') as other_load
    from scored where stage = 'disagreement' group by cell
)
select this.*, cell, coalesce(prompts, 0) as prompts, same_load_rate, other_load_rate, load, other_load,
    same_load_diverges_at, other_load_diverges_at,
    if(prompts > 0, binomial_cdf(only_same, only_same + only_other, 0.5), null) as p_value,
    p_value <= 0.05 as batch_affects_output
from passes left join counts using (cell), this
order by cell;
