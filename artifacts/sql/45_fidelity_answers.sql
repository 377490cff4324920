-- needs: counted(cell, trial)
-- needs: declared_cells(cell, workload, baseline)
-- needs: logprobs(cell, trial, request, position, token, token_id)
-- needs: outputs(cell, trial, request, item, outcome, output, full_text, prompt_ids)
-- needs: requests(cell, trial, request, outcome, input_tokens, output_tokens)
-- needs: trials(cell, trial, stage, load, repeat, status, variant, scenario)
-- A row of `fidelity_answers` is a reply in the fidelity stage. The baseline's first answer to a prompt stays the
-- reference even if its machine changes, since other cells have been put through it.
create temp table fidelity_answers as
select t.cell, d.workload, d.baseline, t.trial, o.request, split_part(t.variant, '/', 1) as name, split_part(t.variant, '/', 2) as pass,
    t.repeat, t.load, t.scenario, o.item, o.outcome = 'ok' as valid, coalesce(o.full_text, o.output) as text, o.prompt_ids, r.input_tokens, r.output_tokens
from trials t
join declared_cells d using (cell)
join outputs o using (cell, trial)
join requests r using (cell, trial, request)
where t.stage = 'fidelity' and t.status = 'complete' and r.outcome != 'cancelled'
    and (d.baseline and contains(t.variant, '/') or (t.cell, t.trial) in (select (cell, trial) from counted))
qualify t.trial = min(t.trial) over (partition by t.cell, t.variant, o.item);

-- A row of `reference_answers` is a valid answer of the baseline, with what it takes to put it through another cell.
create temp view reference_answers as
with spelled as (
    select cell, trial, request, count(*) as positions, list(token_id order by position) as ids, arg_max(token, position) = '' as silent
    from logprobs group by all
)
select a.workload, a.name, a.item, coalesce(a.output_tokens, positions, len(string_split(a.text, ' '))) as tokens, a.prompt_ids::bigint[] as prompt_ids,
    ids[:coalesce(list_position(ids, null) - 1, len(ids))] as token_ids, coalesce(silent and list_position(ids, null) is null, false) as ends_silently,
    (a.cell, a.name) in (select (cell, name) from fidelity_answers join spelled using (cell, trial, request) where pass = 'forced') as was_forced
from fidelity_answers a left join spelled using (cell, trial, request)
where a.baseline and a.pass = 'reference' and a.valid;
