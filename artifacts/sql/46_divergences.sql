-- needs: fidelity_answers(cell, workload, baseline, trial, request, name, pass, item, valid, text)
-- needs: logprobs(cell, trial, request, position, token, token_id, top_tokens, top_logprobs, cutoff)
-- A row of `divergences` is an answer held against the baseline's to the same prompt, at the positions up to and
-- including the first at which their tokens differ. An answer that was forced has no such position.

-- Under a millionth, a share is lost in the rounding of the others.
create temp macro kl_term(p, q) as greatest(p, 0) * ln(greatest(p, 1e-6) / greatest(q, 1e-6));
create temp macro mass(logprobs) as coalesce(list_sum([exp(x) for x in logprobs]), 0);
-- Servers spell a token that is part of a character in their own ways, and some keep only one of those spelled alike.
create temp macro is_fragment(token) as contains(token, chr(65533));
create temp macro words_of(text) as regexp_extract_all(text, '\S+');

create temp table divergences as
with pairs as (
    select a.cell, a.name, a.pass, a.item, a.trial, a.request, a.text,
        b.cell as base_cell, b.trial as base_trial, b.request as base_request, b.text as base_text
    from fidelity_answers a
    join fidelity_answers b on (b.workload, b.name, b.item) = (a.workload, a.name, a.item) and b.baseline and b.pass = 'reference' and b.valid
    where a.valid and a.pass in ('greedy', 'forced', 'shown')
),
aligned as (
    select x.cell, x.trial, x.request, p.position, p.token, q.cutoff, is_fragment(p.token) and is_fragment(q.token) as both_fragments,
        coalesce(p.token_id != q.token_id, p.token != q.token and not both_fragments) as differs,
        -- With no ids, two fragments may be where the answers part.
        differs or both_fragments and p.token_id + q.token_id is null and x.text != x.base_text as is_last,
        -- Two engines may spell one token differently, as they do the end of a reply.
        coalesce(p.token_id = q.token_id and p.token != q.token and not both_fragments, false) as renamed,
        [if((p.token_id = q.token_id or both_fragments) and t = p.token, q.token, t) for t in p.top_tokens] as spellings,
        list_zip(p.top_logprobs, [q.top_logprobs[list_position(q.top_tokens, t)] for t in spellings], [is_fragment(t) for t in spellings]) as beliefs,
        is_fragment(array_to_string(p.top_tokens || q.top_tokens, '')) as has_fragments,
        -- Joined, the fragments may outweigh a top token that is whole.
        is_fragment(p.token || q.token) as fragments_compete,
        [b[1] for b in beliefs if fragments_compete or not b[3]][1] as p_best,
        [b[1] for b in list_zip(q.top_logprobs, q.top_tokens) if fragments_compete or not is_fragment(b[2])][1] as q_best,
        mass(q.top_logprobs) as q_listed, least(len(p.top_tokens), len(q.top_tokens)) as top
    from pairs x
    join logprobs p on (p.cell, p.trial, p.request) = (x.base_cell, x.base_trial, x.base_request)
    join logprobs q on (q.cell, q.trial, q.request, q.position) = (x.cell, x.trial, x.request, p.position)
    qualify p.position <= coalesce(min(p.position) filter (is_last) over (partition by x.cell, x.trial, x.request), p.position)
),
-- The classes are the whole tokens that both list, and all others. Joining tokens can only lower a KL, so this is a lower bound.
classes as (
    select *, [b for b in beliefs if b[2] is not null and not b[3]] as shared, [b[1] for b in beliefs if b[2] is null and not has_fragments] as unlisted,
        1 - mass([b[1] for b in shared]) as p_rest, 1 - mass([b[2] for b in shared]) as q_rest, mass(unlisted) as p_unlisted,
        -- The cell gives a token that it does not list no more than its cutoff. Where that says more than the joining would, those tokens are a class.
        least(len(unlisted) * exp(cutoff), 1 - q_listed, q_rest * p_unlisted / greatest(p_rest, 1e-12)) as q_unlisted
    from aligned
),
positions as (
    select cell, trial, request, position, token, differs, renamed, top, 1 - p_rest as covered,
        greatest(0, coalesce(list_sum([exp(b[1]) * (b[1] - b[2]) for b in shared]), 0)
            + kl_term(p_unlisted, q_unlisted) + kl_term(p_rest - p_unlisted, q_rest - q_unlisted)) as kl,
        -- Either may have several top tokens, since low precisions tie.
        not list_bool_or([b[1] = p_best and b[2] is not distinct from q_best for b in beliefs]) as disagrees
    from classes
),
by_token as (
    select cell, trial, request, count(*) as tokens, steady_sum(kl) as kl, how_many(disagrees) as misses, steady_sum(covered) as covered,
        max(top) as top, how_many(renamed) as renamed, min(position) filter (differs) as differs_at
    from positions group by all
)
select pairs.*, by_token.* exclude (cell, trial, request), first_unlike(words_of(text), words_of(base_text)) as word_differs_at,
    coalesce(word_differs_at, len(words_of(text))) as words,
    -- A server that does not list the token that ends a reply shows that disagreement only in the text.
    pass != 'forced' and differs_at is null and word_differs_at is not null and (starts_with(text, base_text) or starts_with(base_text, text)) as ends_apart,
    (base_cell, base_trial, base_request) in (select (cell, trial, request) from logprobs) as base_scored
from pairs left join by_token using (cell, trial, request);
