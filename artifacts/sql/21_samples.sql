-- needs: credited(trial, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns, outcome, scheduled_ns, first_token_ns)
-- needs: credited(last_token_ns, end_ns, input_tokens, output_tokens, requested_tokens, cached_tokens, asked_input_tokens)
-- needs: credited(unstreamed_tokens, token_source, client_ttft_delay_ns, client_delay_ns, valid, measured, ttft_ns, tpot_ns)
-- needs: credited(e2e_ns, stall_ns, point, lag_ns, good, credit, credit_from_sent)
-- needs: declared_cells(cell, prefill_servers)
-- needs: percentiles(point, trial, credited_inside, ttft_inside, tpot_inside, e2e_inside, stall_inside, ttft, tpot, e2e, stall)
-- needs: windows(point, cell, stage, load, trial, trials, repeat, scenario, ended_early, window_s, repeated, git_commit, run_id)
-- needs: windows(slo, percentile, max_failure_rate, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns)
-- A row of `samples` is a point (its trial is null) or one trial of it, with every figure and the verdict.

-- A limit holds when enough requests, of those where it is defined and of the failures, are inside it.
create temp macro holds(limit_ns, inside, defined, failures, percentile) as
    limit_ns is null or defined > 0 and inside >= nearest_rank(defined + failures, percentile);

create temp macro falls_short(credited, n) as n - credited > greatest(0.05 * n, sqrt(n));

-- The client's part in a latency is worth a word when it may be over 5 ms and over a tenth.
create temp macro bends(ours_ns, latency_ns) as ours_ns > 5000000 and ours_ns * 10 > latency_ns;

-- Stalls over the limit that may be the client's. This reads chunk gaps only where there is such a limit, and a delay.
create temp table excused as
select point, trial, count(*) as stalls_excused
from credited
where client_delay_ns > 0 and stall_limit_ns is not null and good
    and stall_ns > stall_limit_ns and stall_ns - client_delay_ns <= stall_limit_ns
group by grouping sets ((point), (point, trial));

-- A figure "at best" is what it could have been had the client sent and read on time.
create temp table tallies as
select point, trial, how_many(measured) as requests, how_many(good) as valid_requests,
    histogram(if(measured and not valid, outcome, null)) as outcomes,
    sum(credit) / 1e9 as credited,
    sum(credit_from_sent) / 1e9 as credited_from_sent,
    sum(credit * output_tokens) / 1e9 as credited_output,
    sum(credit * input_tokens) / 1e9 as credited_input,
    how_many(good and ttft_ns - our_ttft_ns <= ttft_limit_ns) as ttft_inside_at_best,
    how_many(good and e2e_ns - our_e2e_ns <= e2e_limit_ns) as e2e_inside_at_best,
    how_many(good and tpot_ns - coalesce(client_delay_ns, 0) / (output_tokens - unstreamed_tokens - 1) <= tpot_limit_ns) as tpot_inside_at_best,
    how_many(measured and outcome = 'timeout' and our_e2e_ns * 2 > end_ns - scheduled_ns) as our_timeouts,
    how_many(good and (bends(our_ttft_ns, ttft_ns) or bends(our_e2e_ns, e2e_ns))) as delayed,
    avg(if(good, input_tokens, null)) as input_tokens_mean,
    avg(if(good, output_tokens, null)) as output_tokens_mean,
    count(cached_tokens) > 0 as names_hits,
    sum(if(good and input_tokens is not null, coalesce(cached_tokens, 0), null)) / nullif(sum(if(good, input_tokens, null)), 0) as hit_share,
    sum(if(good, ttft_ns, null)) / nullif(sum(if(good, e2e_ns, null)), 0) as waiting_share,
    avg(if(measured, lag_ns, null)) / 1e6 as dispatch_lag_mean_ms,
    max(if(measured, lag_ns, null)) / 1e6 as dispatch_lag_max_ms,
    -- The rest is for the caveats, which would otherwise read every request again.
    how_many(good and token_source = 'chunks') as by_chunks,
    how_many(good and output_tokens - unstreamed_tokens > requested_tokens + 1) as over_cap,
    sum(if(good, unstreamed_tokens, null)) as unstreamed,
    sum(if(good, output_tokens, null)) as output_total,
    how_many(good and output_tokens - unstreamed_tokens >= 8) as long,
    how_many(good and output_tokens - unstreamed_tokens >= 8 and (last_token_ns - first_token_ns) * 100 < ttft_ns) as at_once,
    sum(if(good and asked_input_tokens is not null, input_tokens, null)) as input_got,
    sum(if(good and input_tokens is not null, asked_input_tokens, null)) as input_asked,
    sum(if(good and asked_input_tokens is not null, output_tokens, null)) as output_got,
    sum(if(good and asked_input_tokens is not null, requested_tokens, null)) as output_asked
from (select *, lag_ns + coalesce(client_ttft_delay_ns, 0) as our_ttft_ns, lag_ns + coalesce(client_delay_ns, 0) as our_e2e_ns from credited)
group by grouping sets ((point), (point, trial));

create temp table samples as
with figures as (
    select w.*, t.* exclude (point, trial, requests, valid_requests), p.* exclude (point, trial),
        coalesce(t.requests, 0) as n, coalesce(t.valid_requests, 0) as valid,
        n - valid as failures, coalesce(outcomes['client'], 0)::bigint + coalesce(our_timeouts, 0) as ours,
        -- An overdue request is infinitely slow, as a failure is, but does not make its trial fail.
        coalesce(outcomes['overdue'], 0)::bigint as overdue,
        -- Some servers name cached tokens only on a hit, so once a cell's has named any, its silence is a miss.
        -- A decode server may call cached all that it was handed, so a pair's replies are not believed.
        if(bool_or(names_hits) over (partition by cell) and cell not in (select cell from declared_cells where prefill_servers > 0), hit_share, null) as cached_share,
        tpot.n as tpots, stall.n as stalls, stall_inside + coalesce(stalls_excused, 0) as stall_inside_at_best
    from windows w
    left join tallies t on t.point = w.point and t.trial is not distinct from w.trial
    left join percentiles p on p.point = w.point and p.trial is not distinct from if(w.repeated, w.trial, null)
    left join excused e on e.point = w.point and e.trial is not distinct from w.trial
),
judged as (
    select *,
        -- A window that was closed early is too short to show a backlog, and has missed for another reason.
        if(scenario = 'server' and ended_early is not null, null,
           scenario = 'server' and window_s is not null and falls_short(credited, valid)) as backlog_growing,
        case
            when failures - ours - overdue >= 2 and failures - ours - overdue > max_failure_rate * n + 1e-9 then 'failed'
            when n < fewest_requests(percentile) then 'too_few'
            when slo = 'no SLO' then null
            when not backlog_growing
                        and holds(tpot_limit_ns, tpot_inside, tpots, failures, percentile)
                        and holds(stall_limit_ns, stall_inside, stalls, failures, percentile)
                        and holds(ttft_limit_ns, ttft_inside, valid, failures, percentile)
                        and holds(e2e_limit_ns, e2e_inside, valid, failures, percentile) then 'pass'
            when not (backlog_growing and falls_short(credited_from_sent, valid))
                        and holds(tpot_limit_ns, tpot_inside_at_best, tpots, failures, percentile)
                        and holds(stall_limit_ns, stall_inside_at_best, stalls, failures, percentile)
                        and holds(ttft_limit_ns, ttft_inside_at_best, valid, failures, percentile)
                        and holds(e2e_limit_ns, e2e_inside_at_best, valid, failures, percentile)
                or ours > 0 and ours = failures then 'client_limited'
            else 'slow'
        end as verdict,
        -- A failed point has no throughput. One unlucky trial of a sound point keeps its own, for the interval.
        if(bool_or(trial is null and verdict = 'failed') over (partition by point), null, window_s) as quoted_s,
        failures + coalesce(greatest(
            if(ttft_limit_ns is null, 0, valid - ttft_inside), if(tpot_limit_ns is null, 0, tpots - tpot_inside),
            if(e2e_limit_ns is null, 0, valid - e2e_inside), if(stall_limit_ns is null, 0, stalls - stall_inside)), 0) as late
    from figures
)
select git_commit, run_id, cell, stage, load, trial, repeat, scenario, trials, window_s, n as requests, valid as valid_requests, verdict,
    credited / quoted_s as requests_per_s,
    credited_output / quoted_s as output_tokens_per_s,
    credited_input / quoted_s as input_tokens_per_s,
    if(slo = 'no SLO', null, credited_inside / quoted_s) as goodput_per_s,
    ttft.mean as ttft_mean_ms, ttft.p50 as ttft_p50_ms, ttft.p90 as ttft_p90_ms,
    ttft.p95 as ttft_p95_ms, ttft.p99 as ttft_p99_ms, ttft.slo as ttft_at_slo_ms,
    tpot.mean as tpot_mean_ms, tpot.p50 as tpot_p50_ms, tpot.p90 as tpot_p90_ms,
    tpot.p95 as tpot_p95_ms, tpot.p99 as tpot_p99_ms, tpot.slo as tpot_at_slo_ms,
    e2e.mean as e2e_mean_ms, e2e.p50 as e2e_p50_ms, e2e.p90 as e2e_p90_ms,
    e2e.p95 as e2e_p95_ms, e2e.p99 as e2e_p99_ms, e2e.slo as e2e_at_slo_ms,
    stall.mean as stall_mean_ms, stall.p50 as stall_p50_ms, stall.p90 as stall_p90_ms,
    stall.p95 as stall_p95_ms, stall.p99 as stall_p99_ms, stall.slo as stall_at_slo_ms,
    if(verdict = 'pass', 1 - 1e6 * greatest(ttft.slo / ttft_limit_ns, tpot.slo / tpot_limit_ns,
                                            e2e.slo / e2e_limit_ns, stall.slo / stall_limit_ns), null) as headroom,
    late as late_requests,
    if(coalesce(ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns) is null, null,
       binomial_cdf(late, n, 1 - percentile / 100) <= 0.01) as proven,
    backlog_growing,
    coalesce(outcomes['timeout'], 0)::bigint as timeout_requests,
    coalesce(outcomes['rejected'], 0)::bigint as rejected_requests,
    coalesce(outcomes['context_overflow'], 0)::bigint as context_overflow_requests,
    coalesce(outcomes['bad_request'], 0)::bigint as bad_request_requests,
    coalesce(outcomes['server_error'], 0)::bigint as server_error_requests,
    coalesce(outcomes['truncated'], 0)::bigint as truncated_requests,
    coalesce(outcomes['malformed'], 0)::bigint as malformed_requests,
    coalesce(outcomes['short'], 0)::bigint as short_requests,
    coalesce(outcomes['connection'], 0)::bigint as connection_requests,
    coalesce(outcomes['client'], 0)::bigint as client_requests,
    input_tokens_mean, output_tokens_mean, cached_share, waiting_share, dispatch_lag_mean_ms, dispatch_lag_max_ms,
    coalesce(delayed, 0) as client_delayed_requests, ended_early, overdue as overdue_requests
from (
    -- Where the slowest requests were abandoned, the latencies of the rest would flatter the server.
    select * replace (if(overdue > 0, null, ttft) as ttft, if(overdue > 0, null, tpot) as tpot,
                      if(overdue > 0, null, e2e) as e2e, if(overdue > 0, null, stall) as stall)
    from judged
);
