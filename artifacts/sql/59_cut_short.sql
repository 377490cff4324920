-- needs: experiment(margin)
-- needs: timed(cell, stage, in_points, output_tokens, requested_tokens, token_source, finish_reason, valid, measured)
-- A row of `cut_short` is a cell whose server withheld so much of its replies that its cost cannot be held against another's.
-- Tokens that would add less than the margin to the output cannot change the cost by more than it.
create temp table cut_short as
with replies as (
    select cell, output_tokens, requested_tokens - output_tokens as missing,
        token_source = 'usage' and ended_under_cap(finish_reason, output_tokens, requested_tokens) as cut
    from timed
    where valid and measured and in_points and stage != 'import'
)
select cell, printf('the server cut %d of %d replies short of their cap, so its cost is understated', count(*) filter (cut), count(*)) as reason
from replies
cross join (select margin from experiment)
group by cell, margin
having sum(missing) filter (cut) > margin * sum(output_tokens);
