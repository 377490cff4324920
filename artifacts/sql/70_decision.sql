-- needs: entrants(cell, workload, position, baseline, division, simulated, confirmed, skipped, status, quality_score, headroom)
-- needs: entrants(batch_mean, peak_output_tokens_per_s, ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms, load)
-- needs: entrants(requests_per_hour, cost_per_request, cost_per_request_low, cost_per_request_high)
-- needs: entrants(cost_per_million_output_tokens, currency, margin, missed, beaten)
-- needs: this(*)
-- A row is a cell in the contest for its workload: what it costs, whether it may compete, and whether it won.
create table decision as
with standing as (
    select * replace (if(status = 'unfinished', 'unfinished', missed) as missed) from entrants
),
-- Costs within the margin of the cheapest tie, and the most headroom under the SLO wins.
ties as (
    select *, coalesce(missed is null and cost_per_request <=
        (1 + margin) * min(cost_per_request) filter (missed is null) over (partition by workload), false) as tied
    from standing
),
ranked as (
    select *, tied and 1 = row_number() over (
        partition by workload order by tied desc, headroom desc nulls last, cost_per_request, position) as chosen
    from ties
)
select this.*, r.cell, r.workload, r.peak_output_tokens_per_s,
    r.ttft_at_slo_ms as ttft_at_peak_ms, r.tpot_at_slo_ms as tpot_at_peak_ms, r.e2e_at_slo_ms as e2e_at_peak_ms,
    r.stall_at_slo_ms as stall_at_peak_ms,
    r.load as feasible_load, r.batch_mean as feasible_batch, r.requests_per_hour,
    r.cost_per_request, r.cost_per_request_low, r.cost_per_request_high, r.cost_per_million_output_tokens,
    r.missed is null as eligible,
    coalesce(r.missed, case
        when r.cost_per_request is null then 'no price, so not ranked'
        when r.skipped and r.beaten then 'not confirmed: its best possible cost is already beaten'
        when r.skipped then 'not confirmed: it was beaten when it was measured, but could now win or is the baseline'
    end) as reason,
    r.chosen, r.currency, coalesce(r.confirmed, false) as confirmed, r.headroom, r.quality_score, r.tied,
    coalesce(r.missed is null and not r.chosen and r.cost_per_request_low <= winner.cost_per_request_high
        and winner.cost_per_request_low <= r.cost_per_request_high, false) as overlaps_chosen,
    coalesce(r.peak_output_tokens_per_s = max(r.peak_output_tokens_per_s) over (partition by r.workload), false) as highest_peak,
    r.baseline,
    r.cost_per_request / positive(b.cost_per_request) - 1 as cost_change,
    if(r.baseline, null, r.cost_per_request_low / positive(b.cost_per_request_high) - 1) as cost_change_low,
    if(r.baseline, null, r.cost_per_request_high / positive(b.cost_per_request_low) - 1) as cost_change_high,
    r.division, r.simulated, coalesce(r.skipped, false) as skipped, coalesce(r.skipped and r.beaten, false) as beaten
from ranked r
cross join this
left join ranked winner on winner.workload = r.workload and winner.chosen
left join ranked b on b.workload = r.workload and b.baseline
order by r.workload, r.chosen desc, eligible desc, r.cost_per_request nulls last, r.position;
