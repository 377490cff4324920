-- A row of `samples` is a point (its trial is null) or one trial of it, with every figure and the verdict.

-- Mean and percentiles of valid requests, and the SLO's percentile with failures as infinitely slow.
create temp macro summary(sorted, failures, percentile) as {
    mean: list_sum(sorted) / len(sorted) / 1e6,
    p50: percentile_of(sorted, 50) / 1e6, p90: percentile_of(sorted, 90) / 1e6,
    p95: percentile_of(sorted, 95) / 1e6, p99: percentile_of(sorted, 99) / 1e6,
    slo: sorted[nearest_rank(len(sorted) + failures, percentile)] / 1e6};

-- A limit holds when enough requests, of those where it is defined and of the failures, are inside it.
create temp macro holds(limit_ns, inside, defined, failures, percentile) as
    limit_ns is null or defined > 0 and inside >= nearest_rank(defined + failures, percentile);

-- The share of a span that lies inside the window, in billionths so that sums are exact.
create temp macro overlap(from_ns, to_ns, start_ns, stop_ns) as if(to_ns <= from_ns,
    1000000000 * (to_ns between start_ns and stop_ns)::bigint,
    round(1e9 * greatest(0, least(to_ns, stop_ns) - greatest(from_ns, start_ns)) / (to_ns - from_ns))::bigint);

create temp macro falls_short(credited, n) as n - credited > greatest(0.05 * n, sqrt(n));

create temp table samples as
with spans as (
    select *, if(scenario = 'server', first_token_ns, sent_ns) as from_ns, sent_ns - scheduled_ns as lag_ns,
        measured and valid as good
    from timed where in_points
),
-- Only a valid request is credited. The second credit is what it would have earned had it been sent on time.
credited as (
    select *, if(valid, overlap(from_ns, end_ns, window_start_ns, window_end_ns), 0) as credit,
        if(valid, overlap(from_ns - lag_ns, end_ns - lag_ns, window_start_ns, window_end_ns), 0) as credit_from_sent
    from spans
),
tallies as (
    select cell, stage, load, trial,
        count(*) filter (measured) as requests,
        count(*) filter (good) as valid_requests,
        histogram(outcome) filter (measured) as outcomes,
        sum(credit) / 1e9 as credited,
        sum(credit_from_sent) / 1e9 as credited_from_sent,
        sum(credit * output_tokens) / 1e9 as credited_output,
        sum(credit * input_tokens) / 1e9 as credited_input,
        coalesce(sum(credit) filter (
            coalesce(ttft_ns <= ttft_limit_ns, true) and coalesce(tpot_ns <= tpot_limit_ns, true) and
            coalesce(e2e_ns <= e2e_limit_ns, true) and coalesce(stall_ns <= stall_limit_ns, true)), 0) / 1e9 as credited_inside,
        count(*) filter (good and ttft_ns <= ttft_limit_ns) as ttft_inside,
        count(*) filter (good and tpot_ns <= tpot_limit_ns) as tpot_inside,
        count(*) filter (good and e2e_ns <= e2e_limit_ns) as e2e_inside,
        count(*) filter (good and stall_ns <= stall_limit_ns) as stall_inside,
        count(*) filter (good and ttft_ns - lag_ns <= ttft_limit_ns) as ttft_inside_from_sent,
        count(*) filter (good and e2e_ns - lag_ns <= e2e_limit_ns) as e2e_inside_from_sent,
        count(tpot_ns) filter (good) as tpots,
        count(stall_ns) filter (good) as stalls,
        list_sort(list(ttft_ns) filter (good and ttft_ns is not null)) as ttft_sorted,
        list_sort(list(tpot_ns) filter (good and tpot_ns is not null)) as tpot_sorted,
        list_sort(list(e2e_ns) filter (good)) as e2e_sorted,
        list_sort(list(stall_ns) filter (good and stall_ns is not null)) as stall_sorted,
        avg(input_tokens) filter (good) as input_tokens_mean,
        avg(output_tokens) filter (good) as output_tokens_mean,
        sum(cached_tokens) filter (good) / nullif(sum(input_tokens) filter (good and cached_tokens is not null), 0) as cached_share,
        sum(ttft_ns) filter (good) / nullif(sum(e2e_ns) filter (good), 0) as waiting_share,
        avg(lag_ns) filter (measured) / 1e6 as dispatch_lag_mean_ms,
        max(lag_ns) filter (measured) / 1e6 as dispatch_lag_max_ms
    from credited
    group by grouping sets ((cell, stage, load), (cell, stage, load, trial))
),
windows as (
    select cell, stage, load, trial, count(*) as trials, min(repeat) as repeat, min(scenario) as scenario,
        positive(sum(window_end_ns - window_start_ns) / 1e9) as window_s
    from counted where in_points
    group by grouping sets ((cell, stage, load), (cell, stage, load, trial))
),
figures as (
    select w.*, t.* exclude (cell, stage, load, trial, requests, valid_requests), d.* exclude (cell, scenario),
        coalesce(t.requests, 0) as n, coalesce(t.valid_requests, 0) as valid,
        n - valid as failures, coalesce(outcomes['client'], 0)::bigint as ours,
        summary(ttft_sorted, failures, percentile) as ttft, summary(tpot_sorted, failures, percentile) as tpot,
        summary(e2e_sorted, failures, percentile) as e2e, summary(stall_sorted, failures, percentile) as stall
    from windows w
    left join tallies t on (w.cell, w.stage, w.load, w.trial) is not distinct from (t.cell, t.stage, t.load, t.trial)
    join declared_cells d on d.cell = w.cell
),
judged as (
    select *,
        scenario = 'server' and window_s is not null and falls_short(credited, valid) as backlog_growing,
        holds(tpot_limit_ns, tpot_inside, tpots, failures, percentile) and
            holds(stall_limit_ns, stall_inside, stalls, failures, percentile) as steady,
        case
            when failures - ours >= 2 and failures - ours > max_failure_rate * n + 1e-9 then 'failed'
            when n < fewest_requests(percentile) then 'too_few'
            when slo = 'no SLO' then null
            when steady and not backlog_growing
                        and holds(ttft_limit_ns, ttft_inside, valid, failures, percentile)
                        and holds(e2e_limit_ns, e2e_inside, valid, failures, percentile) then 'pass'
            when steady and not (backlog_growing and falls_short(credited_from_sent, valid))
                        and holds(ttft_limit_ns, ttft_inside_from_sent, valid, failures, percentile)
                        and holds(e2e_limit_ns, e2e_inside_from_sent, valid, failures, percentile)
                or ours > 0 and ours = failures then 'client_limited'
            else 'slow'
        end as verdict,
        -- A failed point has no throughput. One unlucky trial of a sound point keeps its own, for the interval.
        if(bool_or(trial is null and verdict = 'failed') over (partition by cell, stage, load), null, window_s) as quoted_s,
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
    ours as client_requests,
    input_tokens_mean, output_tokens_mean, cached_share, waiting_share, dispatch_lag_mean_ms, dispatch_lag_max_ms
from judged;
