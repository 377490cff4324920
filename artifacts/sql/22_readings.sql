-- needs: counted(cell, stage, load, window_start_ns, window_end_ns, in_points)
-- needs: telemetry(cell, trial, at_ns, metric, device, value)
-- needs: this(*)
-- A row is one telemetry metric of one device over the measured windows of a point.
-- Between two samples a value is taken to move in a straight line.

create temp table segments as
from (
    select cell, trial, metric, device, at_ns as t0, value as v0, lead(at_ns) over series as t1, lead(value) over series as v1
    from telemetry
    where isfinite(value)
    window series as (partition by cell, trial, metric, device order by at_ns, value)
)
join (select cell, trial, stage, load, window_start_ns, window_end_ns from counted where in_points) using (cell, trial)
where t1 > t0;

-- A server whose counter fell during a trial was started again, or is a router that answers from each replica in turn.
-- Its gauges are then no more one server's than its counters.
create temp table fallen as
select cell, stage, load, device, min({'trial': trial, 'at_ns': t0, 'metric': metric, 'was': v0, 'became': v1}) as fall
from segments
where server_counter(metric) and v1 < v0
group by all;

create temp view clipped as
select cell, trial, stage, load, metric, device,
    greatest(t0, window_start_ns) as from_ns, least(t1, window_end_ns) as to_ns,
    v0 + (v1 - v0) * (from_ns - t0) / (t1 - t0) as first, v0 + (v1 - v0) * (to_ns - t0) / (t1 - t0) as last
from segments
where t1 > window_start_ns and t0 < window_end_ns and window_end_ns > window_start_ns;

create table readings as
with windows as (select cell, stage, load, sum(window_end_ns - window_start_ns) as window_ns from counted group by all),
figures as (
    select cell, stage, load, metric, device,
        steady_sum((to_ns - from_ns) * (first + last) / 2) / sum(to_ns - from_ns) as mean,
        min(least(first, last)) as min, max(greatest(first, last)) as max,
        -- A counter that went down was reset, and its rise is then unknown.
        if((server_counter(metric) or metric in ('gpu_energy_j', 'process_cpu_s')) and bool_and(last >= first), steady_sum(last - first), null) as rise,
        sum(to_ns - from_ns) as covered_ns
    from clipped
    group by cell, stage, load, metric, device
),
doubted as (
    select r.*, f.cell is not null and server_metric(metric) as void
    from figures r left join fallen f on (f.cell, f.stage, f.load) = (r.cell, r.stage, r.load) and f.device is not distinct from r.device
)
select this.*, cell, stage, load, metric, device,
    if(void, null, mean) as mean, if(void, null, min) as min, if(void, null, max) as max, if(void, null, rise) as rise,
    covered_ns / 1e9 as covered_s, covered_ns / window_ns as coverage
from doubted join windows using (cell, stage, load), this
order by cell, stage, load, metric, device;
