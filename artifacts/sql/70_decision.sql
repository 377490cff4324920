-- needs: entrants(cell, workload, position, baseline, division, simulated, confirmed, skipped, doubtful, status, estimated_load)
-- needs: entrants(quoted, headroom_at_choice, quality_score, headroom, batch_mean, cached_share, peak_output_tokens_per_s)
-- needs: entrants(peak_input_tokens_per_s, ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms, load, pricing)
-- needs: entrants(requests_per_hour, cost_per_request, cost_per_request_low, cost_per_request_high)
-- needs: entrants(cost_per_million_output_tokens, cost_per_request_at_load, cost_per_session, cost_per_session_at_load)
-- needs: entrants(cost_per_million_input_tokens, currency, margin, method, cost_at_choice, missed, beaten)
-- needs: this(*)
-- A row is a cell in the contest for its workload: what it costs, whether it may compete, and whether it won.
create table decision as
with standing as (
    select * replace (if(status = 'unfinished', 'unfinished', missed) as missed), status != 'unfinished' and missed is null as in_contest from entrants
),
-- A quoted cell keeps the cost that chose it, unless its quote's whole range is above another's.
-- A cell whose repeats confirmed no load contends only if no confirmed one can.
contenders as (
    select *,
        if(quoted and cost_per_request_low > min(cost_per_request_high) filter (in_contest) over rivals, cost_per_request, cost_at_choice) as rank_cost,
        in_contest and not (doubtful and bool_or(in_contest and confirmed and cost_per_request is not null) over rivals) as contends,
        bool_or(status = 'unfinished') over rivals as pending
    from standing
    window rivals as (partition by workload)
),
-- Costs within the margin of the cheapest tie, and the most headroom under the SLO wins.
ties as (
    select *, coalesce(contends and rank_cost <= (1 + margin) * min(rank_cost) filter (contends) over (partition by workload), false) as tied
    from contenders
),
ranked as (
    select *, coalesce(peak_output_tokens_per_s, peak_input_tokens_per_s) as peak, tied and 1 = row_number() over (
        partition by workload order by tied desc, headroom_at_choice desc nulls last, rank_cost, position) as chosen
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
        when r.doubtful then 'not confirmed: its repeats left it in doubt that the SLO holds'
    end) as reason,
    r.chosen, r.currency, coalesce(r.confirmed, false) as confirmed, r.headroom, r.quality_score, r.tied,
    coalesce(r.missed is null and not r.chosen and r.cost_per_request_low <= winner.cost_per_request_high
        and winner.cost_per_request_low <= r.cost_per_request_high, false) as overlaps_chosen,
    coalesce(r.peak = max(r.peak) over (partition by r.workload), false) as highest_peak,
    r.baseline,
    r.cost_per_request / positive(b.cost_per_request) - 1 as cost_change,
    if(r.baseline, null, r.cost_per_request_low / positive(b.cost_per_request_high) - 1) as cost_change_low,
    if(r.baseline, null, r.cost_per_request_high / positive(b.cost_per_request_low) - 1) as cost_change_high,
    r.division, r.simulated, coalesce(r.skipped, false) as skipped, coalesce(r.skipped and r.beaten, false) as beaten,
    r.estimated_load, r.cost_per_request_at_load, coalesce(r.quoted, false) as quoted, if(r.quoted, r.cost_at_choice, null) as cost_at_choice,
    -- The cheapest of several that the data does not separate was likely lucky.
    coalesce(r.method > 1 and r.chosen and r.confirmed and not r.quoted and not r.pending and r.pricing != 'per_token'
        and bool_or(overlaps_chosen and r.confirmed) over (partition by r.workload), false) as quote_due,
    r.cost_per_session, r.cost_per_session_at_load, r.cached_share, r.peak_input_tokens_per_s, r.cost_per_million_input_tokens
from ranked r
cross join this
left join ranked winner on winner.workload = r.workload and winner.chosen
left join ranked b on b.workload = r.workload and b.baseline
order by r.workload, r.chosen desc, eligible desc, r.cost_per_request nulls last, r.position;
