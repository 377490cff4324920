-- needs: counted(cell, trial, stage, load, repeat, scenario, window_start_ns, window_end_ns, ended_early, in_points)
-- needs: declared_cells(git_commit, run_id, cell, slo, percentile, max_failure_rate, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns)
-- needs: declared_cells(stall_limit_ns)
-- needs: timed(*)
-- A row of `latencies` is a request of a point. Percentiles take several passes over the requests, so this is the one
-- table that is as long as they are. It is kept narrow, and nothing else reads the chunk gaps.

-- A row of `windows` is a point (its trial is null) or one trial of it, with its SLO. `point` numbers the cell, stage and load.
create temp table windows as
select dense_rank() over (order by cell, stage, load)::integer as point, w.*,
    max(trials) over (partition by cell, stage, load) > 1 as repeated,
    git_commit, run_id, slo, percentile, max_failure_rate, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns
from (
    select cell, stage, load, trial, count(*) as trials, min(repeat) as repeat, min(scenario) as scenario, min(ended_early) as ended_early,
        positive(sum(window_end_ns - window_start_ns) / 1e9) as window_s
    from counted
    where in_points
    group by grouping sets ((cell, stage, load), (cell, stage, load, trial))
) w
join declared_cells using (cell);

-- The share of a span that lies inside the window, in billionths so that sums are exact.
create temp macro overlap(from_ns, to_ns, start_ns, stop_ns) as case
    when to_ns <= from_ns then 1000000000 * (to_ns between start_ns and stop_ns)::bigint
    when start_ns <= from_ns and to_ns <= stop_ns then 1000000000
    else round(1e9 * greatest(0, least(to_ns, stop_ns) - greatest(from_ns, start_ns)) / (to_ns - from_ns))::bigint
end;

-- Only a valid request is credited. The second credit is what it would have earned had it been sent on time.
create temp view credited as
select *, if(valid, overlap(from_ns, end_ns, window_start_ns, window_end_ns), 0) as credit,
    if(valid, overlap(from_ns - lag_ns, end_ns - lag_ns, window_start_ns, window_end_ns), 0) as credit_from_sent
from (
    select *, case when scenario != 'server' then sent_ns when embeds then end_ns else first_token_ns end as from_ns,
        sent_ns - scheduled_ns as lag_ns, measured and valid as good
    from timed join (select cell, trial, point from windows) using (cell, trial)
);

create temp table latencies as
select point, trial::integer as trial, measured, valid, if(valid, output_tokens, requested_tokens) as tokens,
    if(measured, ttft_ns, null) as ttft_ns, if(measured, tpot_ns, null) as tpot_ns,
    if(measured, e2e_ns, null) as e2e_ns, if(measured, stall_ns, null) as stall_ns,
    if(ttft_ns > ttft_limit_ns or tpot_ns > tpot_limit_ns or e2e_ns > e2e_limit_ns or stall_ns > stall_limit_ns,
       0, credit)::integer as credit_inside
from credited;
