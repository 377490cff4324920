-- needs: events(cell, held_ns)
-- needs: prices(cell, currency, per_million_input, per_million_output, cache_discount, per_hour)
-- needs: requests(cell, input_tokens, output_tokens, cached_tokens)
-- needs: this(*)
-- needs: trials(cell, held_ns)
-- A row is what measuring one cell took, interrupted trials included. A derived run counts its parent's too.
create table spend as
with held as (
    select cell, sum(held_ns) / 1e9 as held_s
    from (select cell, held_ns from trials union all select cell, held_ns from events)
    group by cell
),
used as (
    select cell, sum(input_tokens)::bigint as input_tokens, sum(output_tokens)::bigint as output_tokens,
        coalesce(sum(cached_tokens) filter (input_tokens is not null), 0) as cached_tokens
    from requests group by cell
)
select this.*, cell, coalesce(held.held_s, 0) as held_s,
    coalesce(used.input_tokens, 0) as input_tokens, coalesce(used.output_tokens, 0) as output_tokens,
    coalesce(per_hour * coalesce(held.held_s, 0) / 3600,
        (per_million_input * coalesce(used.input_tokens, 0) - cache_discount * coalesce(used.cached_tokens, 0)
            + coalesce(per_million_output * used.output_tokens, 0)) / 1e6) as money,
    currency, per_hour
from prices left join held using (cell) left join used using (cell), this
order by cell;
