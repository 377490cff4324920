-- needs: bars(bar)
-- needs: cells(cell, measured_as)
-- needs: eliminations(cell, beaten_by, best_possible_cost)
-- needs: entrants(cell, workload, position, baseline, division, simulated, confirmed, skipped, doubtful, status, estimated_load)
-- needs: entrants(quoted, headroom_at_choice, quality_score, headroom, batch_mean, cached_share, peak_output_tokens_per_s)
-- needs: entrants(peak_input_tokens_per_s, ttft_at_slo_ms, tpot_at_slo_ms, e2e_at_slo_ms, stall_at_slo_ms, ttft_at_capacity_ms)
-- needs: entrants(tpot_at_capacity_ms, e2e_at_capacity_ms, stall_at_capacity_ms, load, pricing, price_per_hour, requests_per_hour)
-- needs: entrants(cost_per_request, cost_per_request_low, cost_per_request_high, cost_per_million_output_tokens, demand_per_hour)
-- needs: entrants(replicas, monthly_spend, cost_per_request_at_load, cost_per_session, cost_per_session_at_load)
-- needs: entrants(cost_per_million_input_tokens, currency, margin, method, cost_at_choice, missed, beaten)
-- needs: raced(cell, partial, set_aside, searched, vetted)
-- needs: this(*)
-- A row is a cell in the contest for its workload: what it costs, whether it may compete, and whether it won.
create table decision as
-- A cell that a race set aside is reopened if it is neither dropped nor shown to be ineligible. It competes if its edge was found.
with race as (
    select cell, x.cell is not null as dropped, x.best_possible_cost as best_cost,
        status = 'ok' and not dropped and not (searched and vetted and e.missed is not null) as reopened,
        case when dropped then 'dropped: even at its best it costs more than ' || beaten_by
             when reopened and (not searched or e.missed is not null) then 'reopened: the race set it aside, but it could now win' end as why
    from raced join entrants e using (cell) left join eliminations x using (cell)
    where set_aside
),
standing as (
    select e.* replace (if(status = 'unfinished', 'unfinished', coalesce(why, e.missed)) as missed,
            if(dropped, least(best_cost, cost_per_request), cost_per_request_low) as cost_per_request_low),
        status != 'unfinished' and coalesce(why, e.missed) is null as in_contest, dropped, reopened, bar,
        measurement || if(pricing = 'per_token', ' by the token', '') as billed, if(pricing = 'per_token', null, measurement) as by_the_hour
    from entrants e join (select cell, coalesce(measured_as, cell) as measurement from cells) using (cell)
    left join race using (cell) left join (select cell, bar from bars) using (cell)
),
-- A quoted cell keeps the cost that chose it, unless its quote's whole range is above another's.
-- A cell whose repeats confirmed no load contends only if no confirmed one can.
-- Of the cells that share a measurement and are billed alike only the cheapest does, since no noise lies between them.
contenders as (
    select *,
        if(quoted and cost_per_request_low > min(cost_per_request_high) filter (in_contest) over rivals, cost_per_request, cost_at_choice) as rank_cost,
        in_contest and not (doubtful and bool_or(in_contest and confirmed and cost_per_request is not null) over rivals)
            and coalesce(cost_per_request <= min(cost_per_request) filter (in_contest) over (partition by billed), true) as contends,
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
),
-- The ends of a bill are the whole replicas that the ends of the range of throughput would need. The bill itself lies between them.
bills as (
    select cell, if(pricing = 'per_token' or price_per_hour = 0, null, monthly_spend / replicas) as per_replica,
        ceil(demand_per_hour * cost_per_request_low / positive(price_per_hour) - 1e-9) as fewest,
        ceil(demand_per_hour * cost_per_request_high / positive(price_per_hour) - 1e-9) as most,
        if(cost_per_request_low is null, null, least(monthly_spend, per_replica * fewest)) as low,
        if(cost_per_request_high is null, null, greatest(monthly_spend, per_replica * most)) as high
    from entrants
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
        when r.reopened then 'not confirmed: the race set it aside, but it could now win'
        when r.doubtful then 'not confirmed: its repeats left it in doubt that the SLO holds'
    end) as reason,
    r.chosen, r.currency, coalesce(r.confirmed, false) as confirmed, r.headroom, r.quality_score, r.tied,
    coalesce(r.missed is null and r.billed != winner.billed and r.cost_per_request_low <= winner.cost_per_request_high
        and winner.cost_per_request_low <= r.cost_per_request_high, false) as overlaps_chosen,
    coalesce(r.peak = max(r.peak) over (partition by r.workload), false) and not exists (from raced where partial) as highest_peak,
    r.baseline,
    r.cost_per_request / positive(b.cost_per_request) - 1 as cost_change,
    -- Two prices by the hour for one measurement differ exactly.
    if(r.baseline, null, if(r.by_the_hour = b.by_the_hour, cost_change, r.cost_per_request_low / positive(b.cost_per_request_high) - 1)) as cost_change_low,
    if(r.baseline, null, if(r.by_the_hour = b.by_the_hour, cost_change, r.cost_per_request_high / positive(b.cost_per_request_low) - 1)) as cost_change_high,
    r.division, r.simulated, coalesce(r.skipped, false) as skipped, coalesce(r.skipped and r.beaten, false) as beaten,
    r.estimated_load, r.cost_per_request_at_load, coalesce(r.quoted, false) as quoted, if(r.quoted, r.cost_at_choice, null) as cost_at_choice,
    -- The cheapest of several that the data does not separate was likely lucky.
    coalesce(r.method > 1 and r.chosen and r.confirmed and not r.quoted and not r.pending and r.pricing != 'per_token'
        and bool_or(overlaps_chosen and r.confirmed) over (partition by r.workload), false) as quote_due,
    r.cost_per_session, r.cost_per_session_at_load, r.cached_share, r.peak_input_tokens_per_s, r.cost_per_million_input_tokens,
    coalesce(r.dropped, false) as dropped, coalesce(r.reopened, false) as reopened, r.bar as drops_above,
    r.ttft_at_capacity_ms, r.tpot_at_capacity_ms, r.e2e_at_capacity_ms, r.stall_at_capacity_ms,
    r.monthly_spend / positive(b.monthly_spend) - 1 as monthly_change,
    if(r.baseline, null, if(r.by_the_hour = b.by_the_hour, monthly_change, bill.low / positive(baseline_bill.high) - 1)) as monthly_change_low,
    if(r.baseline, null, if(r.by_the_hour = b.by_the_hour, monthly_change, bill.high / positive(baseline_bill.low) - 1)) as monthly_change_high
from ranked r
cross join this
join bills bill on bill.cell = r.cell
left join ranked winner on winner.workload = r.workload and winner.chosen
left join ranked b on b.workload = r.workload and b.baseline
left join bills baseline_bill on baseline_bill.cell = b.cell
order by r.workload, r.chosen desc, eligible desc, r.cost_per_request nulls last, r.position;
