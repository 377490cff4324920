-- needs: divergences(cell, name, pass, item, text, base_cell, base_trial, base_request, base_text, tokens, kl, misses, differs_at)
-- needs: divergences(word_differs_at)
-- needs: fidelity(cell, name, method, verdict)
-- needs: fidelity_prompts(name, item, prompt)
-- needs: logprobs(cell, trial, request, position, token)
-- needs: this(*)
-- A row is one of the five prompts on which a cell is furthest from the baseline, with both answers from where they part.
create table moved_prompts as
with furthest as (
    select d.cell, d.name, d.item, if(f.method = 'text', null, d.kl / d.tokens) as kl, d.pass,
        row_number() over (partition by d.cell, d.name order by if(f.method = 'text', -d.word_differs_at, d.kl / d.tokens) desc, d.item) as rank
    from divergences d join fidelity f on (f.cell, f.name) = (d.cell, d.name) and d.pass = if(f.method = 'forced', 'forced', 'greedy')
    where f.verdict not in ('baseline', 'not_compared') and if(f.method = 'text', d.word_differs_at is not null, d.misses > 0)
    qualify rank <= 5
),
-- A forced pass has no answer of its own. The answers part at a token, or with no tokens at a word.
answered as (
    select f.* exclude (pass), d.text, d.base_text, d.differs_at, first_unlike(string_split(d.text, ''), string_split(d.base_text, '')) as at_character,
        (select string_agg(token, '' order by position) from logprobs p
         where (p.cell, p.trial, p.request) = (d.base_cell, d.base_trial, d.base_request) and p.position < d.differs_at) as by_tokens
    from furthest f left join divergences d on (d.cell, d.name, d.item) = (f.cell, f.name, f.item) and d.pass = if(f.pass = 'forced', 'shown', 'greedy')
),
parted as (
    select *, case
        when at_character is null then text
        when differs_at = 1 then ''
        when starts_with(text, by_tokens) and starts_with(base_text, by_tokens) then by_tokens
        else regexp_replace(left(text, at_character - 1), '\s*\S*$', '')
    end as common
    from answered
)
select this.*, cell, name, rank, item, p.prompt, kl, common, base_text[length(common) + 1:] as baseline_rest, text[length(common) + 1:] as rest
from parted join fidelity_prompts p using (name, item), this
order by cell, name, rank;
