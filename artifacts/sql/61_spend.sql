-- needs: declared_cells(cell, measured_as)
-- needs: events(run_id, cell, held_ns)
-- needs: experiment(reused_runs)
-- needs: prices(cell, currency, per_million_input, per_million_output, cache_discount, per_hour)
-- needs: requests(run_id, cell, input_tokens, output_tokens, cached_tokens)
-- needs: this(*)
-- needs: trials(run_id, cell, held_ns)
-- A row of `takings` is what measuring one cell took, interrupted trials included. A derived run counts its parent's too.
-- What was reused was paid for by the run that measured it, and what is shared by the cell whose name it bears.
create temp table takings as
with reused as (select unnest(reused_runs) as run_id from experiment),
sharing as (select cell from declared_cells where measured_as is not null),
held as (
    select cell, sum(held_ns) / 1e9 as held_s
    from (select run_id, cell, held_ns from trials union all select run_id, cell, held_ns from events)
    anti join reused using (run_id) anti join sharing using (cell)
    group by cell
),
used as (
    select cell, sum(input_tokens)::bigint as input_tokens, sum(output_tokens)::bigint as output_tokens,
        coalesce(sum(cached_tokens) filter (input_tokens is not null), 0) as cached_tokens
    from requests anti join reused using (run_id) anti join sharing using (cell) group by cell
)
from held full join used using (cell);

-- A row is the same, at the cell's price.
create table spend as
select this.*, cell, coalesce(t.held_s, 0) as held_s,
    coalesce(t.input_tokens, 0) as input_tokens, coalesce(t.output_tokens, 0) as output_tokens,
    coalesce(per_hour * coalesce(t.held_s, 0) / 3600,
        (per_million_input * coalesce(t.input_tokens, 0) - cache_discount * coalesce(t.cached_tokens, 0)
            + coalesce(per_million_output * t.output_tokens, 0)) / 1e6) as money,
    currency, per_hour
from prices left join takings t using (cell), this
order by cell;
