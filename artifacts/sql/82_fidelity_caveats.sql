-- needs: cells(cell, status, scenario)
-- needs: declared_fidelity(name, notes)
-- needs: fidelity(cell, name, method, load, prompts, kl, agreement, top_tokens, covered, failed_requests, verdict, passed, reason)
-- needs: fidelity_answers(cell, name, pass, valid)
-- Caveats on how far a cell's distance from the baseline could be measured.
create temp view fidelity_caveats(rank, cell, kind, qualifies, text) as
with sets as (select f.*, if(passed is null, 'fidelity', 'decision') as bears_on, scenario from fidelity f join cells using (cell) where status = 'ok')
select 3, cell, 'not_compared', bears_on, name || ': not compared with the baseline, since ' || reason from sets where verdict = 'not_compared'
union all
select 3, cell, 'differs', 'quality', name || ': it is not the baseline''s model to within the noise: '
    || if(kl is null, '', printf('KL %.3g, and ', kl)) || percent(agreement) || ' agree; set maxKL or minAgreement to make that count'
from sets where verdict = 'different'
union all
select 4, cell, 'no_logprobs', bears_on, name || ': it or the baseline gives no log-probabilities, so there is no KL, and agreement counts words up to the first that differs'
from sets where method = 'text'
union all
select 5, cell, 'few_logprobs', bears_on, printf('%s: the top %d tokens could be compared, of 20 that were asked for, and they hold %s of the probability, so the KL may read low',
    name, top_tokens, percent(covered))
from sets where top_tokens < 15 or covered < 0.8
union all
select 5, cell, 'fidelity_noise', bears_on, name || ': ' || reason from sets where verdict = 'within_noise' and passed
union all
select 5, cell, 'fidelity_failures', 'fidelity', printf('%s: %d requests failed, and are left out', name, failed_requests) from sets where failed_requests > 0
union all
select 4, cell, 'reference_failures', 'decision', printf('%s: the baseline failed %d of %d prompts, so no cell is compared on them', name, how_many(not valid), count(*))
from fidelity_answers where pass = 'reference' group by cell, name having not bool_and(valid)
union all
select 6, cell, 'few_prompts', 'fidelity', printf('%s: %d prompts are too few for its intervals to be trusted, or to fill its load; give more', name, prompts)
from sets where prompts < greatest(if(verdict = 'pass', 40, 20), if(scenario = 'server', 0, load)) - failed_requests
union all
select distinct 5, null::varchar, 'fidelity_notes', 'fidelity', name || ': ' || unnest(notes) from declared_fidelity;
