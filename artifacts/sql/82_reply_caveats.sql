-- needs: events(cell, kind, text)
-- needs: items(eval, item, expected, settings)
-- needs: quality(cell, eval, items)
-- needs: scored(cell, stage, eval, item, valid, score, finish_reason, requested_tokens, unanswered, scorer, output, calls)
-- needs: timed(cell, stage, load, outcome, error, output_tokens, requested_tokens, token_source, finish_reason, other_model)
-- needs: timed(valid)
-- Caveats on what a server said in its replies, in trials of any stage.

create temp table reply_caveats(rank, cell, kind, qualifies, text) as
with others as (
    select cell, other_model, count(*) as n from timed where other_model is not null group by all
),
-- The first two kinds have a cause that the server names, and that less load may not cure.
failures as (
    select cell, error, count(*) as n, min(load) as lowest, if(kind = 'why_failed', outcome, null) as named_outcome, kind
    from (
        select cell, error, load, outcome, case
                when outcome = 'bad_request' then 'bad_request'
                when outcome in ('truncated', 'server_error') and finish_reason is not null then 'finish_reason'
                else 'why_failed'
            end as kind
        from timed
        where stage != 'import' and error is not null and outcome != 'cancelled'
    )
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
),
calling as (
    select cell, eval, count(*) as n, count(calls) as called, max(json_array_length(calls)) as most,
        count(*) filter (try(json_array_length(expected[1])) > 1) as want_several
    from scored join items using (eval, item)
    where stage = 'quality' and valid and scorer = 'toolCall'
    group by cell, eval
),
-- JSON that was cut off at the cap still opens as JSON.
formatted as (
    select cell, eval, count(*) as n, count(*) filter (not regexp_matches(output, '^\s*([\[{"]|$)') and not json_valid(output)) as prose
    from scored join items using (eval, item)
    where stage = 'quality' and valid and scorer = 'schema' and settings is not null
    group by cell, eval
)
select 1, cell, 'other_model', 'all',
    printf('%d replies came from another model (%s), so these figures are not those of the declared one; if it is the same, give its name as servedAs',
        sum(n)::bigint, array_to_string(list(other_model order by n desc, other_model)[:3], ', '))
from others group by cell
union all
select 4, cell, kind, 'all',
    printf('%d requests %s: %s', sum(n)::bigint, if(kind = 'bad_request', 'were refused', 'did not end normally'), first(error order by n desc, error))
from failures where named_outcome is null group by cell, kind
union all
select 5, cell, kind, 'latency',
    printf('%d %s failed as %s, from a load of %g: %s', sum(n)::bigint, if(sum(n) = 1, 'request', 'requests'), named_outcome, min(lowest),
        first(error order by n desc, error))
from failures where named_outcome is not null group by cell, kind, named_outcome
union all
select distinct 3, cell, 'collapse', 'all', text from events where kind = 'released' and text is not null
union all
select 2, cell, 'under_cap', 'all',
    printf('%d replies were ended for their length at a mean of %.0f tokens, under a cap of %.0f, so the cell looks faster and cheaper than it is; '
        || 'raise the server''s own output limit or its context', n, got, cap)
from under_cap
union all
select 2, cell, 'no_tool_calls', 'quality',
    printf('%s: none of %d replies held a tool call, so the score may measure the server''s tool parser and not the model; '
        || 'vLLM and SGLang take --tool-call-parser, and llama.cpp --jinja with a chat template that has tools', eval, n)
from calling where called = 0
union all
select 2, cell, 'schema_ignored', 'quality',
    printf('%s: %d of %d replies are not JSON, so the server does not enforce the response format, and the model may never have seen the schema; '
        || 'try another api, or describe the format in the prompt', eval, prose, n)
from formatted where prose > 0
union all
select 4, cell, 'no_parallel_calls', 'quality',
    printf('%s: %d questions need several calls and no reply held more than one, so the server may allow only one; '
        || 'set parallel_tool_calls in the serving entry''s body', eval, want_several)
from calling where most = 1 and want_several > 0
union all
select 4, cell, 'cut_off', 'quality',
    printf('%s: %d of %d answers were cut off at %d tokens%s and lost marks, so the score may measure the cap; raise maxOutput',
        eval, n, items, cap, if(thinking > 0, printf(' (%d while still reasoning)', thinking), ''))
from cut_off join quality using (cell, eval) where n >= 0.01 * items;
