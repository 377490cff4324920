-- A row is a cell in the contest for its workload: what it costs, whether it may compete, and whether it won.
create table decision as
with floors as (
    select c.cell, min(q.score) as quality_score,
        bool_or(coalesce(e.floor, e.relative_floor) is not null) as has_floor,
        string_agg(case
            when coalesce(e.floor, e.relative_floor) is null or q.passed then null
            when q.score is null then 'quality floor: ' || e.eval || ' has no score'
            when q.floor is null then 'quality floor: the baseline has no score on ' || e.eval
            else printf('below the quality floor: %s %.3g < %.3g', e.eval, q.score, q.floor)
        end, '; ' order by e.eval) as missed
    from cells c
    join declared_evals e using (workload)
    left join quality q using (cell, eval)
    group by c.cell
),
verdicts as (select cell, list(distinct verdict) as seen from points where stage in ('sweep', 'import') group by cell),
entrants as (
    select c.cell, c.workload, c.position, c.baseline, c.division, c.simulated, k.confirmed, f.quality_score, p.headroom, p.batch_mean,
        v.peak_output_tokens_per_s, peak.ttft_at_slo_ms, peak.tpot_at_slo_ms, peak.e2e_at_slo_ms,
        costs.* exclude (git_commit, run_id, cell, currency), d.currency, e.margin,
        joined([
            case
                when c.status = 'error' then 'error: ' || split_part(c.error, chr(10), 1)
                when c.status != 'ok' then 'unfinished'
                when k.cell is null then 'no capacity: the sweep was not run'
                when k.load is not null then null
                when c.slo = 'no SLO' then 'no capacity: no SLO was given'
                when k.best_swept_load is not null then 'no confirmed capacity'
                when 'pass' in seen then 'no capacity: the load or the throughput is unknown'
                when list_has_all(['too_few'], seen) then 'no capacity: too few requests to judge any load'
                when 'client_limited' in seen then 'no capacity: the client was the limit'
                else 'no capacity: no load met the SLO'
            end,
            if(c.status = 'ok', f.missed, null),
            if(c.division = 'open' and f.has_floor is not true, 'open: another model competes only under a quality floor', null),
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
            if(d.availability in ('preview', 'rdi'), 'hardware is ' || d.availability, null)
        ]) as missed
    from cells c
    cross join experiment e
    join declared_cells d using (cell)
    left join capacity k using (cell)
    left join costs using (cell)
    left join curves v using (cell)
    left join floors f using (cell)
    left join verdicts using (cell)
    left join points p on (p.cell, p.stage, p.load) = (c.cell, k.stage, k.load)
    left join points peak on peak.cell = c.cell and peak.stage in ('sweep', 'import') and peak.load is not distinct from v.peak_load
),
-- Costs within the margin of the cheapest tie, and the most headroom under the SLO wins.
ties as (
    select *, coalesce(missed is null and cost_per_request <=
        (1 + margin) * min(cost_per_request) filter (missed is null) over (partition by workload), false) as tied
    from entrants
),
ranked as (
    select *, tied and 1 = row_number() over (
        partition by workload order by tied desc, headroom desc nulls last, cost_per_request, position) as chosen
    from ties
)
select this.*, r.cell, r.workload, r.peak_output_tokens_per_s,
    r.ttft_at_slo_ms as ttft_at_peak_ms, r.tpot_at_slo_ms as tpot_at_peak_ms, r.e2e_at_slo_ms as e2e_at_peak_ms,
    r.load as feasible_load, r.batch_mean as feasible_batch, r.requests_per_hour,
    r.cost_per_request, r.cost_per_request_low, r.cost_per_request_high, r.cost_per_million_output_tokens,
    r.missed is null as eligible,
    coalesce(r.missed, if(r.cost_per_request is null, 'no price, so not ranked', null)) as reason,
    r.chosen, r.currency, coalesce(r.confirmed, false) as confirmed, r.headroom, r.quality_score, r.tied,
    coalesce(r.missed is null and not r.chosen and r.cost_per_request_low <= winner.cost_per_request_high
        and winner.cost_per_request_low <= r.cost_per_request_high, false) as overlaps_chosen,
    coalesce(r.peak_output_tokens_per_s = max(r.peak_output_tokens_per_s) over (partition by r.workload), false) as highest_peak,
    r.baseline,
    r.cost_per_request / positive(b.cost_per_request) - 1 as cost_change,
    if(r.baseline, null, r.cost_per_request_low / positive(b.cost_per_request_high) - 1) as cost_change_low,
    if(r.baseline, null, r.cost_per_request_high / positive(b.cost_per_request_low) - 1) as cost_change_high,
    r.division, r.simulated
from ranked r
cross join this
left join ranked winner on winner.workload = r.workload and winner.chosen
left join ranked b on b.workload = r.workload and b.baseline
order by r.workload, r.chosen desc, eligible desc, r.cost_per_request nulls last, r.position;
