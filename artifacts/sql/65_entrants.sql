-- needs: capacity(cell, stage, load, confirmed, best_swept_load, best_possible_per_s, skipped, estimated_load, choice_per_s)
-- needs: capacity(choice_headroom, doubtful)
-- needs: cells(cell, workload, status, error, division, simulated, baseline, slo, context_length, position)
-- needs: costs(*)
-- needs: curves(cell, peak_load, peak_output_tokens_per_s, peak_input_tokens_per_s)
-- needs: cut_short(cell, reason)
-- needs: declared_cells(cell, availability, currency)
-- needs: declared_evals(workload, eval, floor, relative_floor)
-- needs: experiment(method, margin, utilization, required_context_length, required_memory_headroom)
-- needs: fidelity(cell, name, passed, reason)
-- needs: points(cell, stage, load, verdict, ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms, headroom)
-- needs: points(cached_share, batch_mean, memory_headroom)
-- needs: prices(cell, per_hour)
-- needs: quality(cell, eval, score, passed, reason)
-- A row of `entrants` is a cell with its cost and what it missed, on what has been measured so far.
-- It is beaten when its best possible cost is over the whole range of a confirmed cell that missed nothing, by more than the margin.
-- It is outclassed, which is enough to put off its confirmation, when a tenth above an unconfirmed cell's cost does the same.
-- A baseline is neither, since the others are held against its range.
create temp table entrants as
with floors as (
    select c.cell, min(q.score) as quality_score,
        bool_or(coalesce(e.floor, e.relative_floor) is not null) as has_floor,
        string_agg(case
            when coalesce(e.floor, e.relative_floor) is null or q.passed then null
            else coalesce(q.reason, 'quality floor: ' || e.eval || ' has no score')
        end, '; ' order by e.eval) as missed
    from cells c
    join declared_evals e using (workload)
    left join quality q using (cell, eval)
    group by c.cell
),
drifts as (select cell, string_agg('fidelity on ' || name || ': ' || reason, '; ' order by name) as missed from fidelity where not passed group by cell),
limited as (select distinct cell from fidelity where passed is not null),
verdicts as (select cell, list(distinct verdict) as seen from points where stage in ('sweep', 'import') group by cell),
judged_cells as (
    select c.cell, c.workload, c.position, c.baseline, c.division, c.simulated, k.confirmed, k.skipped, k.doubtful, c.status,
        k.estimated_load, k.stage = 'quote' as quoted, coalesce(k.choice_headroom, p.headroom) as headroom_at_choice,
        f.quality_score, p.headroom, p.batch_mean, p.cached_share,
        v.peak_output_tokens_per_s, v.peak_input_tokens_per_s,
        peak.ttft_at_slo_ms, peak.tpot_at_slo_ms, peak.e2e_at_slo_ms, peak.stall_at_slo_ms,
        p.ttft_at_slo_ms as ttft_at_capacity_ms, p.tpot_at_slo_ms as tpot_at_capacity_ms,
        p.e2e_at_slo_ms as e2e_at_capacity_ms, p.stall_at_slo_ms as stall_at_capacity_ms,
        costs.* exclude (git_commit, run_id, cell, currency), d.currency, e.margin, e.method,
        prices.per_hour / (e.utilization * 3600 * positive(k.best_possible_per_s)) as best_possible_cost,
        coalesce(prices.per_hour / (e.utilization * 3600 * positive(k.choice_per_s)), costs.cost_per_request) as cost_at_choice,
        joined([
            case
                when c.status = 'error' then 'error: ' || split_part(c.error, chr(10), 1)
                when k.cell is null then 'no capacity: the sweep was not run'
                when k.load is not null then null
                when c.slo = 'no SLO' then 'no capacity: no SLO was given'
                when k.best_swept_load is not null then 'no confirmed capacity'
                when 'pass' in seen and e.method > 1 and e.required_memory_headroom is not null
                    then 'no capacity: each load that met the SLO missed require.memoryHeadroom'
                when 'pass' in seen then 'no capacity: the load or the throughput is unknown'
                when list_has_all(['too_few'], seen) then 'no capacity: too few requests to judge any load'
                when 'client_limited' in seen then 'no capacity: the client was the limit'
                else 'no capacity: no load met the SLO'
            end,
            if(c.status = 'error', null, f.missed),
            if(c.status = 'error', null, drifts.missed),
            if(c.division = 'open' and f.has_floor is not true and c.cell not in (from limited), 'open: another model competes only under a quality floor', null),
            case
                when e.required_context_length is null or c.context_length >= e.required_context_length then null
                when c.context_length is null then 'require.contextLength: the context length could not be read'
                else printf('require.contextLength: %d < %d', c.context_length, e.required_context_length)
            end,
            case
                when e.required_memory_headroom is null or k.load is null or p.memory_headroom >= e.required_memory_headroom then null
                when p.memory_headroom is null then 'require.memoryHeadroom: the free memory could not be read'
                else printf('require.memoryHeadroom: %.3g < %.3g', p.memory_headroom, e.required_memory_headroom)
            end,
            if(e.method > 1, x.reason, null),
            if(d.availability in ('preview', 'rdi'), 'hardware is ' || d.availability, null)
        ]) as missed
    from cells c
    cross join experiment e
    join declared_cells d using (cell)
    join prices using (cell)
    left join capacity k using (cell)
    left join costs using (cell)
    left join curves v using (cell)
    left join floors f using (cell)
    left join drifts using (cell)
    left join verdicts using (cell)
    left join cut_short x using (cell)
    left join points p on (p.cell, p.stage, p.load) = (c.cell, k.stage, k.load)
    left join points peak on peak.cell = c.cell and peak.stage in ('sweep', 'import') and peak.load is not distinct from v.peak_load
)
select *, not baseline and coalesce(best_possible_cost > (1 + margin) *
    min(cost_per_request_high) filter (confirmed and missed is null) over (partition by workload), false) as beaten,
    not baseline and coalesce(best_possible_cost > (1 + margin) * min(coalesce(cost_per_request_high, 1.1 * cost_per_request))
        filter (missed is null and not doubtful) over (partition by workload), false) as outclassed
from judged_cells;
