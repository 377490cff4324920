-- needs: counted(cell, trial, stage, load, window_start_ns, window_end_ns, in_points)
-- needs: telemetry(cell, trial, at_ns, metric, device, value)
-- needs: this(git_commit, run_id)
-- A row is one telemetry metric of one device over the measured windows of a point.
-- Between two samples a value is taken to move in a straight line.
create table readings as
with segments as (
    select cell, trial, metric, device, at_ns as t0, value as v0, lead(at_ns) over series as t1, lead(value) over series as v1
    from telemetry
    where isfinite(value)
    window series as (partition by cell, trial, metric, device order by at_ns, value)
),
clipped as (
    select cell, stage, load, metric, device,
        greatest(t0, window_start_ns) as from_ns, least(t1, window_end_ns) as to_ns,
        v0 + (v1 - v0) * (from_ns - t0) / (t1 - t0) as first, v0 + (v1 - v0) * (to_ns - t0) / (t1 - t0) as last
    from segments join counted using (cell, trial)
    where in_points and t1 > t0 and t1 > window_start_ns and t0 < window_end_ns and window_end_ns > window_start_ns
),
windows as (select cell, stage, load, sum(window_end_ns - window_start_ns) as window_ns from counted group by all)
select this.*, cell, stage, load, metric, device,
    steady_sum((to_ns - from_ns) * (first + last) / 2) / sum(to_ns - from_ns) as mean,
    min(least(first, last)) as min, max(greatest(first, last)) as max,
    -- A counter that went down was reset, and its rise is then unknown.
    if(metric in ('preemptions', 'drafted_tokens', 'accepted_tokens', 'gpu_energy_j', 'process_cpu_s') and bool_and(last >= first),
       steady_sum(last - first), null) as rise,
    sum(to_ns - from_ns) / 1e9 as covered_s,
    sum(to_ns - from_ns) / window_ns as coverage
from clipped join windows using (cell, stage, load), this
group by git_commit, run_id, cell, stage, load, metric, device, window_ns
order by cell, stage, load, metric, device;
