-- needs: counted(cell, trial, stage, load, ended_early)
-- needs: experiment(reused_runs)
-- needs: repeats(cell, stage, load, trial, scenario, valid_requests, verdict)
-- needs: this(*)
-- needs: timed(cell, trial, sent_ns, end_ns, client_delay_ns, valid, measured, e2e_ns)
-- needs: trials(run_id, cell, trial)
-- A row is one try of a reused cell, held against the copied trials of the same load.
-- The figure is the geometric mean of e2e, whose error from chance in the requests is known even for one trial.

-- A row of `reference_points` is a load at which a reused cell can be tried again. Repeats come first, since they show its noise.
create temp view reference_points as
select cell, load, stage in ('noise', 'confirm', 'quote') as repeated, list(trial order by trial) as trials,
    bool_or(stage = 'noise') as everyday, bool_and(verdict = 'pass') as passes, any_value(scenario) as scenario
from (select cell, trial, stage, load, scenario, verdict, valid_requests from repeats)
semi join (select cell, trial from trials, (select reused_runs from experiment) where list_contains(reused_runs, run_id)) using (cell, trial)
semi join (select cell, trial from counted where coalesce(ended_early, 'pass') = 'pass') using (cell, trial)
where stage in ('warm', 'sweep', 'noise', 'confirm', 'quote') and valid_requests > 0 and verdict != 'failed'
group by cell, load, repeated
qualify repeated = max(repeated) over (partition by cell, load);

create table reuse_checks as
with tries as materialized (
    select cell, trial, load from counted
    semi join (select cell, trial from trials, (select reused_runs from experiment) where not list_contains(reused_runs, run_id)) using (cell, trial)
    where stage = 'check'
),
compared as materialized (select cell, load, scenario, unnest(trials) as trial from reference_points semi join tries using (cell, load)),
-- At best is what a latency could have been had the client sent and read on time, and with a millisecond for its clock.
figures as materialized (
    select cell, trial, count(*) as requests, how_many(not valid) as failed, steady_mean(ln(positive(e2e_ns))) as x,
        steady_mean(if(valid, ln(greatest(1, end_ns - sent_ns - coalesce(client_delay_ns, 0) - 1e6)), null)) as at_best,
        greatest(0, steady_mean(ln(positive(e2e_ns)) ^ 2) - x ^ 2) / positive(how_many(valid)) as chance
    from timed semi join (select cell, trial from tries union all select cell, trial from compared) using (cell, trial)
    where measured
    group by cell, trial
),
-- Few trials can hide the noise, so it is never taken for less than 3 % between launches, or twice that in an open loop.
earlier as (
    select cell, load, count(*) as trials, steady_mean(x) as x, steady_mean(at_best) as at_best, sum(failed) / sum(requests) as failed_share,
        3 * sqrt(1 + 1 / count(*)) * greatest(
            list_stddev_samp(list(x order by trial)), sqrt(if(scenario = 'server', 0.06, 0.03) ^ 2 + steady_mean(chance))) as reach
    from compared join figures using (cell, trial)
    group by cell, load, scenario
)
select this.*, cell, trial, load, coalesce(n.requests, 0) as requests, coalesce(n.failed, 0) as failed_requests, exp(n.x) / 1e6 as e2e_ms,
    e.trials as earlier_trials, exp(e.x) / 1e6 as earlier_e2e_ms, exp(e.x - reach) / 1e6 as earlier_low_ms, exp(e.x + reach) / 1e6 as earlier_high_ms,
    case
        when n.x is null or n.failed >= 2 and n.failed / n.requests > 0.05 + 2 * failed_share then 'failing'
        when n.at_best > e.x + reach then 'slower'
        when n.x < e.at_best - reach then 'faster'
    end as drift
from tries join earlier e using (cell, load) left join figures n using (cell, trial), this
order by cell, trial;
