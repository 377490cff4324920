-- needs: capacity(cell, stage, load, requests_per_s, requests_per_s_low, requests_per_s_high, requests_per_s_at_load)
-- needs: cells(cell, machine)
-- needs: cold(cell, kind, ready_p50_ms)
-- needs: counted(cell, stage, load, length_ns)
-- needs: events(cell, kind, machine, ready_ns)
-- needs: experiment(utilization, demand_per_hour)
-- needs: kinds(cell, embeds, requests_per_session)
-- needs: latencies(point, valid, tokens)
-- needs: points(cell, stage, load, requests_per_s, output_tokens_per_s, input_tokens_per_s, cached_share)
-- needs: prices(cell, currency, per_million_input, per_million_output, cards, interruptible, price_basis, cache_discount)
-- needs: prices(per_hour, pricing)
-- needs: this(*)
-- needs: windows(point, cell, stage, load, trial)
-- A row of `deliveries` is a point, with the whole length of its trials and all the tokens that they delivered.
create temp table deliveries as
with whole_trials as (
    select cell, stage, load, sum(length_ns) / 1e9 as seconds from counted group by all
),
delivered as (
    select cell, stage, load, tokens
    from (select point, sum(tokens) as tokens from latencies where valid group by point) join windows using (point)
    where trial is null
)
select cell, stage, load, seconds, positive(tokens) as tokens from whole_trials join delivered using (cell, stage, load);

-- A row is what a cell costs at its capacity. Price and throughput come from the same cell.
-- Replicas are counted at the load that is recommended, and every other figure at the estimate.
create table costs as
with launches as (
    select cell, percentile_agg(ready_ns, 50) / 1e9 as startup_s
    from events join cells using (cell, machine) where kind = 'provisioned' group by cell
),
rates as (
    select k.cell, k.load, prices.* exclude (cell), e.utilization, e.demand_per_hour, d.seconds, d.tokens,
        coalesce(cold.ready_p50_ms / 1000, l.startup_s) as startup_s,
        3600 * positive(k.requests_per_s) as requests_per_hour,
        3600 * positive(k.requests_per_s_low) as slowest_per_hour,
        3600 * positive(k.requests_per_s_high) as fastest_per_hour,
        3600 * positive(k.requests_per_s_at_load) as at_load_per_hour,
        3600 * positive(p.output_tokens_per_s) * (k.requests_per_s / positive(p.requests_per_s)) as tokens_per_hour,
        if(embeds, positive(p.input_tokens_per_s) / positive(p.requests_per_s), null) as embedded_per_request, requests_per_session,
        ((per_million_input - cache_discount * coalesce(p.cached_share, 0)) * p.input_tokens_per_s
            + if(embeds, 0, per_million_output * p.output_tokens_per_s)) / positive(p.requests_per_s) / 1e6 as by_token
    from capacity k
    join points p using (cell, stage, load)
    join deliveries d using (cell, stage, load)
    join prices using (cell)
    join kinds using (cell)
    left join launches l using (cell)
    left join cold on cold.cell = k.cell and cold.kind = 'start'
    cross join experiment e
)
select this.*, cell, load, pricing, price_basis, interruptible, currency, per_hour as price_per_hour, utilization,
    requests_per_hour,
    coalesce(per_hour / (utilization * requests_per_hour), by_token) as cost_per_request,
    coalesce(per_hour / (utilization * fastest_per_hour), by_token) as cost_per_request_low,
    coalesce(per_hour / (utilization * slowest_per_hour), by_token) as cost_per_request_high,
    1e6 * cost_per_request * requests_per_hour / tokens_per_hour as cost_per_million_output_tokens,
    1e6 / positive(cost_per_million_output_tokens) as output_tokens_per_unit_money,
    startup_s,
    1e6 * per_hour / 3600 * seconds / tokens as billed_per_million_without_startup,
    1e6 * per_hour / 3600 * (seconds + startup_s) / tokens as billed_per_million_with_startup,
    demand_per_hour,
    if(pricing = 'per_token', null, ceil(demand_per_hour / (utilization * at_load_per_hour) - 1e-9)::bigint) as replicas,
    365.25 * 24 / 12 * coalesce(replicas * per_hour, demand_per_hour * by_token) as monthly_spend,
    cards,
    if(cards > 1, per_hour / cards, null) as accounting_price_per_card_hour,
    if(cards > 1, tokens_per_hour / 3600 / cards, null) as accounting_output_tokens_per_s_per_card,
    coalesce(per_hour / (utilization * at_load_per_hour), by_token) as cost_per_request_at_load,
    cost_per_request * requests_per_session as cost_per_session,
    cost_per_request_at_load * requests_per_session as cost_per_session_at_load,
    1e6 * cost_per_request / embedded_per_request as cost_per_million_input_tokens
from rates, this
order by cell;
