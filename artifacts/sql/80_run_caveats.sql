-- needs: cells(cell, precision, workload, status, error, division, simulated, scenario, slo, machine)
-- needs: counted(cell, stage, slo)
-- needs: declared_cells(cell, precision, workload, checkpoint, request_body)
-- needs: declared_evals(workload, eval, floor, relative_floor, notes)
-- needs: declared_fidelity(workload, max_kl, min_agreement)
-- needs: events(cell, kind, text, machine)
-- needs: experiment(uncommitted, no_commit, imported, notes)
-- needs: facts(cell, event, fact, declared, observed, status)
-- needs: mixes(mix, notes)
-- needs: trials(cell, machine)
-- needs: workloads(workload, rows, clipped_rows, dropped_rows, notes)
-- Caveats on the run as a whole, on its inputs, and on what was found under each cell.
-- The first number orders them: the lower, the sooner a reader must know.
create temp view run_caveats(rank, cell, kind, qualifies, text) as
with latest_facts as (
    from facts qualify event = max(event) over (partition by cell)
),
changed_slos as (
    select distinct c.cell, t.slo as searched, c.slo
    from cells c join counted t using (cell) where t.slo != c.slo and c.scenario != 'offline' and t.stage != 'import'
)
select distinct 0, null::varchar, 'quality_unchecked', 'decision',
    'the cells differ in precision, checkpoint or request body and no quality floor was set, so speed may have been bought with quality'
from declared_cells
left join (select cell, observed as kv_cache from latest_facts where fact = 'kv_cache_dtype') using (cell)
where workload not in (select workload from declared_evals where coalesce(floor, relative_floor) is not null)
    and workload not in (select workload from declared_fidelity where coalesce(max_kl, min_agreement) is not null)
group by workload
having count(distinct (precision, checkpoint, request_body, coalesce(kv_cache, 'auto'))) > 1
union all
select distinct 1, if((select bool_and(simulated) from cells), null, cell), 'simulated', 'all',
    'simulated: the figures describe the simulator, not real hardware'
from cells where simulated
union all
select 1, null, 'imported', 'all', 'imported from ' || imported || ': assay did not measure these requests, and could verify nothing about the server'
from experiment where imported is not null
union all
select 2, null, 'note', 'all', unnest(notes) from experiment
union all
select 3, cell, 'error', 'all', 'not measured: ' || split_part(error, chr(10), 1) from cells where status = 'error'
union all
select 3, cell, 'unfinished', 'all', 'the run stopped before this cell was finished' from cells where status = 'unfinished'
union all
select 4, null, 'no_commit', 'all', 'no commit identifies the inputs: ' || no_commit from experiment where no_commit is not null
union all
select 4, null, 'uncommitted', 'all', 'inputs differ from the commit: ' || array_to_string(uncommitted, ', ')
from experiment where len(uncommitted) > 0 and no_commit is null
union all
select 4, cell, 'slo_changed', 'capacity', printf('the SLO was changed after the run (from %s to %s), so no load was searched for under it', searched, slo)
from changed_slos
union all
-- A timed search says why it stopped, in a line for each thing that a reader must know.
select 1, cell, 'stopped', 'all',
    if(cell in (select cell from changed_slos), 'under the SLO that was searched for, ', '') || unnest(string_split(e.text, chr(10)))
from events e join cells using (cell, machine) where e.kind = 'stopped' and e.text is not null
union all
select 5, null, 'clipped', 'workload', printf('workload %s: %s of the rows (%d of %d) were clipped to maxInput or maxOutput',
    workload, percent(clipped_rows / rows), clipped_rows, rows)
from workloads where clipped_rows > 0
union all
select 5, null, 'dropped', 'all', printf('workload %s: %d of %d rows %s dropped, for no length, one of zero, or nothing to send',
    workload, dropped_rows, rows + dropped_rows, if(dropped_rows = 1, 'was', 'were'))
from workloads where dropped_rows > 0
union all
select 2, c.cell, 'workload_file', 'all', 'workload ' || workload || ': ' || unnest(w.notes)
from workloads w join cells c using (workload)
union all
select 2, c.cell, 'quality_file', 'all', 'quality set ' || eval || ': ' || unnest(e.notes)
from declared_evals e join cells c using (workload)
union all
select 5, null, 'mix_file', 'composite', 'mix ' || mix || ': ' || unnest(notes) from mixes
union all
select distinct 5, c.cell, 'restarted', 'all', 'the machine or server under this cell changed, so its earlier trials are kept but not counted'
from cells c join trials t using (cell) where t.machine != c.machine
union all
select 6, cell, 'open', 'decision', 'open division: its model is not the baseline''s, so it competes only under a quality floor'
from cells where division = 'open'
union all
select 5, cell, 'sampling_differs', 'decision', 'the cells are not sampled alike: this server''s defaults for unset sampling fields are '
    || observed || '; set those fields in `body`, or turn the checkpoint''s defaults off'
from latest_facts join cells using (cell) where fact = 'sampling_defaults'
qualify count(distinct observed) over (partition by workload) > 1
union all
select 6, cell, 'kv_cache', 'all', printf('its precision is %s, with a KV cache of %s', precision, observed)
from latest_facts join cells using (cell) where fact = 'kv_cache_dtype' and observed != 'auto'
union all
select 7, cell, 'proxy', 'latency', 'requests went through the proxy ' || observed || ', which may buffer a stream'
from latest_facts where fact = 'proxy' and observed is not null
union all
select 7, cell, 'uncalibrated', 'workload', 'prompt lengths are in words, not tokens: ' || observed
from latest_facts where fact = 'uncalibrated'
union all
select 6, cell, fact[8:], 'all', observed from latest_facts where starts_with(fact, 'caveat_')
union all
select 6, cell, 'other_name', 'all', printf('the server calls its model %s, not %s; check that they are the same', observed, declared)
from latest_facts where fact = 'model' and status = 'declared' and observed is not null
union all
select 9, cell, 'declared', 'all', 'declared, but not verified on the server: ' || string_agg(fact, ', ' order by fact)
from latest_facts where status = 'declared' and declared is not null group by cell;
