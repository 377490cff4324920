-- needs: cells(cell, workload, baseline, position, measured_as)
-- needs: declared_fidelity(workload, name, max_kl, min_agreement)
-- needs: divergences(cell, name, pass, text, base_text, tokens, kl, misses, covered, top, renamed, differs_at, word_differs_at)
-- needs: divergences(words, ends_apart, base_scored)
-- needs: fidelity_answers(cell, workload, baseline, name, pass, repeat, load, scenario, item, valid, input_tokens)
-- needs: this(*)
-- A row of `fidelity_rates` is a pass's KL and disagreement a token, or with no log-probabilities a word. The prompt is
-- the independent unit, so each is a ratio of sums over prompts. Its 5 % is shared among the looks that the pass may take.
create temp macro ratio_error(y, n) as
    sqrt(greatest(0, steady_sum(y * y) - 2 * steady_sum(y) / sum(n) * steady_sum(y * n) + (steady_sum(y) / sum(n)) ^ 2 * sum(n * n))
        * count(*) / nullif(count(*) - 1, 0)) / sum(n);

create temp table fidelity_rates as
with units as (
    select cell, name, pass, pass as method, tokens + ends_apart::int as n, kl, (misses + ends_apart::int)::double as misses, covered, top,
        differs_at is not null and text = base_text as respelled
    from divergences where pass != 'shown' and tokens > 0
    -- Beliefs are matched by their text, which two engines must spell alike. An answer that was not held to the baseline's was not forced.
    qualify 5 * sum(renamed) over (partition by cell, name, pass) <= sum(tokens) over (partition by cell, name, pass) + 5 * count(*) over (partition by cell, name, pass)
        and (pass != 'forced' or 2 * count(differs_at) over (partition by cell, name, pass) <= count(*) over (partition by cell, name, pass))
    union all
    select cell, name, pass, 'text', words, null, (word_differs_at is not null)::double, null, null, false from divergences where pass = 'greedy' and words > 0
),
-- A few prompts may hold most of a KL, and a sample that lacks them has both a low mean and a low error.
-- So the high end is taken as if one more prompt had come, like the one that holds most.
with_one_more as (
    select cell, name, pass, method, steady_sum(kl) / sum(n) as wary_kl, ratio_error(kl, n) as wary_error
    from (from units union all (from units qualify 1 = row_number() over (partition by cell, name, pass, method order by kl desc, n)))
    group by cell, name, pass, method
),
sums as (
    select cell, name, pass, method, count(*) as prompts, sum(n)::bigint as tokens, steady_sum(kl) / sum(n) as kl, ratio_error(kl, n) as kl_error,
        sum(misses) / sum(n) as miss, ratio_error(misses, n) as miss_error, steady_sum(covered) / sum(n) as covered, max(top) as top,
        2 * how_many(respelled) > count(*) as respelled
    from units group by cell, name, pass, method
),
passes as (
    select cell, name, pass, any_value(workload) as workload, any_value(baseline) as baseline, min(load) as load, any_value(scenario) as scenario,
        count(*) as asked, how_many(not valid) as failed, how_many(repeat = 1) as first_look
    from fidelity_answers group by cell, name, pass
),
planned as (
    select sums.*, wary_kl, wary_error, p.* exclude (cell, name, pass, failed), p.failed + if(method = 'text', 0, coalesce(unscored, 0)) as failed,
        1 + greatest(0, ceil(log2(r.answers / positive(first_look)))) as looks
    from sums join with_one_more using (cell, name, pass, method) join passes p using (cell, name, pass)
    left join (select cell, name, pass, how_many(base_scored and tokens is null) as unscored from divergences group by all) using (cell, name, pass)
    join (select workload, name, count(*) as answers from fidelity_answers where baseline and pass = 'reference' and valid group by all) r using (workload, name)
),
quantiles as materialized (select looks, prompts, t_critical(0.05 / looks, prompts - 1) as t from (select distinct looks, prompts from planned where prompts >= 2))
select *,
    -- A KL is skewed, so its interval is taken on its logarithm.
    if(t is null, null, if(kl > 0, kl * exp(-t * kl_error / kl), kl)) as kl_low,
    if(t is null, null, if(kl > 0, greatest(kl, wary_kl * exp(least(50, t * wary_error / wary_kl))), kl)) as kl_high,
    -- Wilson's interval, on as many independent tokens as would give this error at this t, and never on more than there are.
    least(tokens, coalesce(miss * (1 - miss) / positive(miss_error ^ 2), tokens)) * (z95() / t) ^ 2 as worth,
    if(t is null, null, wilson(miss, worth, -1)) as miss_low, if(t is null, null, wilson(miss, worth, 1)) as miss_high
from planned left join quantiles using (looks, prompts);

-- A row is a cell's distance from the baseline on one set of prompts. The baseline's own row is the noise floor.
create table fidelity as
with counts as (
    select cell, max(input_tokens) filter (item = 1) - max(input_tokens) filter (item = 0) as probe_tokens from fidelity_answers where pass = '' and valid group by cell
),
best as (
    select r.*, n.cell as base_cell, n.kl as noise_kl, n.kl_high as noise_kl_high, n.miss as noise_miss, n.miss_high as noise_miss_high,
        -- A gap under a hundred-thousandth of a nat is rounding.
        coalesce(r.kl - n.kl - greatest(r.t, n.t) * sqrt(r.kl_error ^ 2 + n.kl_error ^ 2) > 1e-5 and r.t is not null, false) as kl_differs,
        coalesce(r.miss - n.miss - greatest(r.t, n.t) * sqrt(r.miss_error ^ 2 + n.miss_error ^ 2) > 1e-9 and r.t is not null, false) as miss_differs
    from fidelity_rates r join fidelity_rates n on (n.workload, n.name, n.method) = (r.workload, r.name, r.method) and n.baseline
    qualify 1 = row_number() over (partition by r.cell, r.name order by list_position(['forced', 'greedy', 'text'], r.method))
),
held as (
    select c.cell, c.position, c.as_baseline, f.name, f.max_kl, f.min_agreement, coalesce(f.max_kl, f.min_agreement) is not null as limited,
        b.* exclude (cell, name, baseline, workload),
        case
            when own.probe_tokens != base.probe_tokens
                then printf('its tokenizer is not the baseline''s: it counts %d tokens in a text of which that counts %d', own.probe_tokens, base.probe_tokens)
            when b.respelled then 'its tokenizer is not the baseline''s: it gives the same answers in other tokens'
            when b.cell is not null then null
            when (f.workload, f.name) not in (select (workload, name) from fidelity_rates where baseline) then 'the run has no answers of the baseline'
            when (c.cell, f.name) in (select (cell, name) from fidelity_answers) then 'none of its answers could be compared'
            else 'it was not measured'
        end as obstacle
    from (select *, bool_or(baseline) over (partition by coalesce(measured_as, cell)) as as_baseline from cells) c
    join declared_fidelity f using (workload)
    left join best b using (cell, name)
    left join counts own on own.cell = c.cell
    left join (select workload, probe_tokens from counts join cells using (cell) where baseline) base on base.workload = c.workload
),
-- Each limit is passed or failed by its whole interval, and is failed only by a gap that is beyond the noise.
tests as (
    select *,
        case
            when max_kl is null then 'pass'
            when kl_high <= max_kl then 'pass'
            when kl_low > max_kl and kl_differs then 'fail'
            when not kl_differs and kl <= least(noise_kl_high, 2 * noise_kl) and noise_kl > max_kl / 2 then 'within_noise'
            else 'undecided'
        end as by_kl,
        case
            when min_agreement is null then 'pass'
            when 1 - miss_high >= min_agreement then 'pass'
            when 1 - miss_low < min_agreement and miss_differs then 'fail'
            when not miss_differs and miss <= least(noise_miss_high, 2 * noise_miss) and noise_miss > (1 - min_agreement) / 2 then 'within_noise'
            else 'undecided'
        end as by_agreement
    from held
),
judged_cells as (
    select *, case
        when as_baseline then 'baseline'
        when obstacle is not null then 'not_compared'
        when not limited and if(method = 'text', miss_differs, kl_differs) then 'different'
        when 'fail' in (by_kl, by_agreement) then 'fail'
        when 'undecided' in (by_kl, by_agreement) or 10 * failed > asked or prompts < 5 then 'undecided'
        when not limited then 'within_noise'
        when 'within_noise' in (by_kl, by_agreement) then 'within_noise'
        else 'pass'
    end as verdict
    from tests
),
-- Figures from two vocabularies mean nothing.
shown as (
    select cell, position, name, max_kl, min_agreement, limited, verdict, obstacle, by_kl, by_agreement, asked, failed,
        if(obstacle is null, columns(['method', 'prompts', 'tokens', 'kl', 'kl_low', 'kl_high', 'miss', 'miss_low', 'miss_high',
            'noise_kl', 'noise_miss', 'covered', 'top', 'load']), null)
    from judged_cells
)
select this.*, cell, name, method, load, prompts, tokens, kl, kl_low, kl_high, 1 - miss as agreement, 1 - miss_high as agreement_low, 1 - miss_low as agreement_high,
    noise_kl, 1 - noise_miss as noise_agreement, top as top_tokens, covered, failed as failed_requests, max_kl, min_agreement, verdict,
    if(limited, verdict in ('baseline', 'pass', 'within_noise'), null) as passed,
    -- The prompts so far may lack a rare kind altogether, so a pass ends the asking only after 40, and with room to spare.
    verdict = 'pass' and asked >= 40 and coalesce(2 * kl_high <= max_kl, true)
        or verdict in ('fail', 'different') or verdict = 'not_compared' and starts_with(obstacle, 'its tokenizer')
        or verdict = 'undecided' and max_kl is not null and method = 'text' as settled,
    case
        when obstacle is not null then obstacle
        when verdict = 'fail' and by_kl = 'fail' then printf('KL %.3g > %.3g', kl, max_kl)
        when verdict = 'fail' then printf('agreement %.3g < %.3g', 1 - miss, min_agreement)
        when verdict = 'within_noise' and limited then 'the baseline is as far from itself, so the limit is too tight to judge by'
        when verdict != 'undecided' then null
        when 10 * failed > asked then printf('undecided, since %d of %d requests failed', failed, asked)
        when prompts < 5 then 'undecided, since fewer than five prompts could be compared'
        when by_kl = 'undecided' and kl is null then 'with no log-probabilities there is no KL to hold against maxKL'
        when by_kl = 'undecided' then printf('undecided, since KL %.3g may be on either side of %.3g; measure it on more prompts', kl, max_kl)
        else printf('undecided, since agreement %.3g may be on either side of %.3g; measure it on more prompts', 1 - miss, min_agreement)
    end as reason
from shown, this
order by name, position;
