-- needs: quality(cell, eval, items)
-- needs: scored(cell, stage, eval, valid, score, finish_reason, requested_tokens, unanswered)
-- needs: timed(cell, stage, outcome, error, finish_reason, other_model)
-- Caveats on what a server said in its replies, in trials of any stage.
create temp view reply_caveats(rank, cell, kind, qualifies, text) as
with others as (
    select cell, other_model, count(*) as n from timed where other_model is not null group by all
),
-- A failure of these kinds has a cause that the server names, and that less load may not cure.
failures as (
    select cell, if(outcome = 'bad_request', 'bad_request', 'finish_reason') as kind, error, count(*) as n
    from timed
    where stage != 'import' and error is not null
        and (outcome = 'bad_request' or outcome in ('truncated', 'server_error') and finish_reason is not null)
    group by all
),
-- The reasons are those that the protocol reads as the cap. A reply with no content ran out while it was thinking.
cut_off as (
    select cell, eval, count(*) as n, count(*) filter (unanswered) as thinking, max(requested_tokens) as cap
    from scored
    where stage = 'quality' and valid and score < 1
        and lower(finish_reason) in ('length', 'max_tokens', 'max_output_tokens', 'model_length', 'token_limit')
    group by cell, eval
)
select 1, cell, 'other_model', 'all',
    printf('%d replies came from another model (%s), so these figures are not those of the declared one; if it is the same, give its name as servedAs',
        sum(n)::bigint, array_to_string(list(other_model order by n desc, other_model)[:3], ', '))
from others group by cell
union all
select 4, cell, kind, 'all',
    printf('%d requests %s: %s', sum(n)::bigint, if(kind = 'bad_request', 'were refused', 'did not end normally'), first(error order by n desc, error))
from failures group by cell, kind
union all
select 4, cell, 'cut_off', 'quality',
    printf('%s: %d of %d answers were cut off at %d tokens%s and lost marks, so the score may measure the cap; raise maxOutput',
        eval, n, items, cap, if(thinking > 0, printf(' (%d while still reasoning)', thinking), ''))
from cut_off join quality using (cell, eval) where n >= 0.01 * items;
