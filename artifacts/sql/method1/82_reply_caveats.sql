-- needs: events(cell, kind, text)
-- needs: quality(cell, eval, items)
-- needs: scored(cell, stage, eval, valid, score, finish_reason, requested_tokens, unanswered)
-- needs: timed(cell, stage, outcome, error, output_tokens, requested_tokens, token_source, finish_reason, other_model, valid)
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
under_cap as (
    select cell, count(*) as n, avg(output_tokens) as got, avg(requested_tokens) as cap
    from timed
    where valid and token_source = 'usage' and ended_under_cap(finish_reason, output_tokens, requested_tokens)
    group by cell
),
-- A reply with no content ran out while it was thinking.
cut_off as (
    select cell, eval, count(*) as n, count(*) filter (unanswered) as thinking, max(requested_tokens) as cap
    from scored
    where stage = 'quality' and valid and score < 1 and ended_at_limit(finish_reason)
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
select 2, cell, 'under_cap', 'all',
    printf('%d replies were ended for their length at a mean of %.0f tokens, under a cap of %.0f, so the cell looks faster and cheaper than it is; '
        || 'raise the server''s own output limit or its context', n, got, cap)
from under_cap
union all
select distinct 3, cell, 'collapse', 'all', text from events where kind = 'released' and text is not null
union all
select 4, cell, 'cut_off', 'quality',
    printf('%s: %d of %d answers were cut off at %d tokens%s and lost marks, so the score may measure the cap; raise maxOutput',
        eval, n, items, cap, if(thinking > 0, printf(' (%d while still reasoning)', thinking), ''))
from cut_off join quality using (cell, eval) where n >= 0.01 * items;
