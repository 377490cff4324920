-- needs: capacity(cell, stage, load, confirmed, best_swept_load, skipped, doubtful)
-- needs: cells(cell, scenario, slo, machine)
-- needs: cold(cell, kind, samples, valid_samples)
-- needs: costs(cell, cards)
-- needs: decision(cell, overlaps_chosen, skipped, beaten, quote_due)
-- needs: declared_cells(cell, attached, arrivals, percentile, per_million_input, per_million_cached_input)
-- needs: events(cell, kind, text, machine)
-- needs: experiment(method, imported)
-- needs: facts(cell, fact)
-- needs: headlines(cell, stage, load, metric)
-- needs: kinds(cell, embeds, of_sessions)
-- needs: noise(cell)
-- needs: point_numbers(point, cell)
-- needs: points(cell, stage, load, scenario, trials, window_s, requests, valid_requests, verdict, requests_per_s, e2e_mean_ms)
-- needs: points(late_requests, proven, input_tokens_mean, cached_share, client_delayed_requests, queue_mean, batch_mean)
-- needs: prices(cell, interruptible, pricing)
-- needs: readings(cell, stage, load, metric, device, mean, max, rise, coverage)
-- needs: tallies(point, trial, valid_requests, by_chunks, over_cap, unstreamed, output_total, long, at_once, input_got)
-- needs: tallies(input_asked, output_got, output_asked)
-- Caveats on points, capacity and cost.
create temp view timing_caveats(rank, cell, kind, qualifies, text) as
with by_verdict as (
    select cell, verdict, string_agg(coalesce(stage || ' ' || printf('%g', load), 'an unknown load'), ', ' order by stage, load) as places
    from points group by all
),
streams as (
    select cell, sum(valid_requests)::bigint as n, sum(by_chunks)::bigint as by_chunks, sum(over_cap)::bigint as over_cap,
        sum(long) as long, sum(at_once) as at_once, sum(unstreamed) / nullif(sum(output_total), 0) as unstreamed_share,
        sum(input_got) / nullif(sum(input_asked), 0) as input_ratio, sum(output_got) / nullif(sum(output_asked), 0) as output_ratio,
        sum(output_got) / n as output_mean
    from tallies join point_numbers using (point) where trial is null group by cell
),
sweeps as (
    select cell, bool_or(verdict = 'pass') as any_pass, arg_max(verdict, load) as last_verdict, max(load) as last_load
    from points where stage in ('sweep', 'import') group by cell
),
-- A timed search says itself why it went no higher, and its short trials are short on purpose.
stops as (
    select cell, text from events join cells using (cell, machine) where kind = 'stopped'
)
select 5, cell, 'client_limited', 'capacity', 'the load generator, not the server, was the limit at ' || places || '; give it more CPU or file descriptors'
from by_verdict where verdict = 'client_limited'
union all
select 5, cell, 'client_delay', 'latency', 'the load generator was short of CPU at ' ||
    string_agg(stage || ' ' || said(load), ', ' order by stage, load) || ', so latency may be overstated and throughput understated; give it more'
from points join declared_cells using (cell)
where stage != 'import' and verdict is distinct from 'client_limited'
    and client_delayed_requests >= 2 and valid_requests - client_delayed_requests < nearest_rank(valid_requests, percentile)
group by cell
union all
select 5, cell, 'failed', 'latency', 'too many requests failed at ' || places || ', so no throughput is quoted there'
from by_verdict where verdict = 'failed'
union all
select 5, cell, 'nothing_passes', 'capacity', 'no load that was tried met the SLO' from sweeps join cells using (cell) where not any_pass and slo not in ('no SLO', 'no latency limit')
union all
select 5, cell, 'highest_passes', 'capacity', 'the highest load tried (' || said(last_load) || ') met the SLO, so the capacity may be higher'
from sweeps join cells using (cell) where last_verdict = 'pass' and last_load is not null and scenario not in ('offline', 'single-stream')
    and cell not in (select cell from stops where text is not null)
union all
select 5, cell, 'unconfirmed', 'capacity', if(load is null or doubtful,
    'the search passed, but repeats confirmed neither that load nor those below; lengthen the trial or add repeats',
    'capacity is the best point measured, not confirmed by repeats, so its cost has no range')
from capacity where not confirmed and not skipped and coalesce(load, best_swept_load) is not null
union all
select 6, cell, 'beaten', 'cost', 'it cannot win even at its best, so its capacity was not confirmed: its cost comes from the search alone, and errs low'
from decision where beaten
union all
select 1, cell, 'unconfirmed', 'decision', 'it was beaten when it was measured, but could now win or is the baseline: its cost is unconfirmed and errs low; `assay run --resume` confirms it'
from decision where skipped and not beaten
union all
select 2, cell, 'unquoted', 'cost', 'its cost comes from the launches that chose it, and so errs low; `assay run --resume` measures it afresh'
from decision where quote_due
union all
select distinct 6, if((select bool_and(attached) from declared_cells), null, cell), 'one_launch', 'all',
    'an attached server cannot be launched again, so its intervals leave out what differs from one launch to the next'
from noise join declared_cells using (cell), experiment where attached and method > 1 and imported is null
union all
select 5, cell, 'token_count', 'throughput', printf('the server gave no token counts for %d of %d requests, so chunks were counted; a chunk may hold several tokens', by_chunks, n)
from streams join kinds using (cell) where by_chunks > 0 and not embeds
union all
select 5, cell, 'token_count', 'throughput', 'the server gave no token counts, so throughput and cost are known only by the request'
from points join kinds using (cell) where embeds group by cell having sum(valid_requests) > 0 and count(input_tokens_mean) = 0
union all
select 5, cell, 'prompt_length', 'workload', 'the server counted ' || percent(input_ratio) || ' of the prompt tokens that the workload asks for'
from streams where abs(input_ratio - 1) > 0.02
union all
select 5, cell, 'output_length', 'workload', printf('the server generated %s of the output tokens that the workload asks for, a mean of %.1f, so it looks faster than it is; see forceLength',
    percent(output_ratio), output_mean)
from streams where output_ratio < 0.98
union all
select 5, cell, 'over_cap', 'throughput',
    printf('the server reports more output tokens than the cap for %d of %d requests; check capField, and trust no figure by the token', over_cap, n)
from streams where over_cap > 0
union all
select 6, cell, 'unstreamed', 'latency', percent(unstreamed_share) ||
    ' of the output tokens were not streamed as they were made, as with hidden or summarised reasoning; they count in throughput and cost, but not in TPOT'
from streams where unstreamed_share > 0.1
union all
select 6, cell, 'cache_price', 'cost',
    percent(cached_share) || ' of the input was cached, and is priced as fresh; if it costs less, set price.perMillionCachedInput'
from capacity join points using (cell, stage, load) join declared_cells using (cell)
where per_million_input > 0 and per_million_cached_input is null and cached_share >= 0.05
union all
select 6, cell, 'cache_unreported', 'cost', 'the server reports no cached tokens, so price.perMillionCachedInput applies to none of the input'
from capacity join points using (cell, stage, load) join declared_cells using (cell)
where per_million_cached_input is not null and cached_share is null
union all
select 7, cell, 'batch_understated', 'telemetry',
    printf('the server''s gauges show %.2f requests running or waiting where %.2f were in flight, so its batch, queue and KV figures read low: '
        || 'it refreshes them only between steps, and may leave out a request whose prompt it is reading', shown, in_flight)
from (select *, batch_mean + coalesce(queue_mean, 0) as shown, requests_per_s * e2e_mean_ms / 1000 as in_flight from points)
where shown < 0.8 * in_flight and in_flight - shown >= 0.25
qualify row_number() over (partition by cell order by shown / in_flight, stage, load) = 1
union all
select 6, cell, 'buffered', 'latency', 'most replies arrived all at once; unless the model decodes in parallel, a proxy is buffering them and TTFT and TPOT are not the server''s'
from streams where at_once * 2 > long
union all
select 6, cell, 'overlap', 'cost', 'its cost range overlaps the chosen cell''s: the data does not separate them' from decision where overlaps_chosen
union all
select 7, cell, 'too_few', 'latency', 'too few requests for the percentile at ' || places || '; lengthen the trial'
from by_verdict where verdict = 'too_few' and cell not in (select cell from stops)
union all
select 7, k.cell, 'unproven', 'capacity', printf('%d requests with %d late do not prove the percentile at 99 %% confidence', p.requests, p.late_requests)
from capacity k join points p using (cell, stage, load) where not p.proven
union all
select 7, cell, 'cold_failed', 'cold', printf('%d of %d first requests after %s failed, and are not in its figures', samples - valid_samples, samples, kind)
from cold where valid_samples < samples
union all
select distinct 5, cell, 'shared_card', 'all', 'another process used card ' || device || ' during the measurement'
from readings where metric = 'gpu_other_processes' and max > 0 and cell not in (select cell from facts where fact = 'caveat_shared_card')
union all
select distinct 6, cell, 'throttled', 'capacity', 'card ' || device || ' was throttled during the measurement'
from readings where metric = 'gpu_throttled' and mean > 0.01
union all
select 7, cell, 'power_gap', 'energy', 'power readings do not cover ' || string_agg(distinct stage || ' ' || said(load), ', ' order by stage || ' ' || said(load)) || ', so no energy is given there'
from readings where metric in ('wall_power_w', 'gpu_energy_j') and coverage < 0.999 or metric = 'gpu_energy_j' and rise is null group by cell
union all
select 7, cell, 'no_power', 'energy', 'the power meter gave no readings at ' || string_agg(stage || ' ' || said(load), ', ' order by stage, load)
from points
where cell in (select cell from facts where fact = 'power_meter')
    and (cell, stage, load) not in (select cell, stage, load from readings where metric = 'wall_power_w')
group by cell
union all
select 5, cell, 'rate_not_offered', 'capacity',
    printf('at a load of %s only %.3g requests a second arrived in the window, so that load was not tested', said(load), requests / window_s)
from capacity join (select cell, stage, load, scenario, requests, window_s from points) using (cell, stage, load)
    join (select cell, arrivals from declared_cells) using (cell) join kinds using (cell)
-- The repeats of a trace take its bursts and its silences as they come.
where scenario = 'server' and stage != 'import' and not of_sessions
    and requests / window_s < 0.8 * load and (stage = 'sweep' or arrivals is distinct from 'trace')
union all
select 6, cell, 'few_waves', 'capacity',
    printf('a trial of %d requests keeps %s in flight only briefly or not at all, so throughput is understated', requests // trials, said(load))
from capacity join (select cell, stage, load, scenario, requests, trials from points) using (cell, stage, load) join kinds using (cell)
where scenario = 'offline' and not of_sessions and requests < 4 * load * trials
union all
select 6, cell, 'few_queries', 'latency', printf('the p99 of query latency is the slowest of only %.0f queries; it takes 100', requests / load)
from headlines join (select cell, stage, load, requests from points) using (cell, stage, load)
where metric = 'query_p99_ms' and requests < 100 * load
union all
select 8, cell, 'no_price', 'cost', 'the hardware has no price, so the cell is not ranked' from prices where pricing is null
union all
select 8, cell, 'interruptible', 'cost', 'the price is for interruptible hardware' from prices where interruptible and pricing is not null
union all
select 8, cell, 'per_card', 'cost', printf('figures for each card divide a system of %d: they are accounting, not measurement', cards)
from costs where cards > 1;
