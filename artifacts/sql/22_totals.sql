-- needs: clipped(cell, trial, stage, load, metric, device, from_ns, to_ns, first, last)
-- needs: declared_cells(servers, prefill_servers, cell)
-- needs: readings(cell, stage, load, metric, device, mean, max, rise, covered_s, coverage)
-- A row of `totals` is what all of a cell's servers said together over a point. Each server is differenced and averaged
-- by itself first. A figure is null unless every server gave its part, since some would pass for all.

-- A row of `members` is a server of a deployment that has several. Its name is the device of its readings.
create temp table members as
select cell, role, number, role || '-' || number as replica, peers
from (
    select cell, 'replica' as role, servers as peers from declared_cells where servers > 1 and prefill_servers is null
    union all select cell, 'prefill', prefill_servers from declared_cells where prefill_servers > 0
    union all select cell, 'decode', servers - prefill_servers from declared_cells where prefill_servers > 0
), unnest(range(1, peers + 1)) numbers(number);

-- Members peak at different moments. A sum of straight lines is highest where one of them bends, or ends.
-- The bends of nine members are moments enough, and keep the work from growing as the square of a large deployment.
create temp table joint_peaks as
with parts as (from clipped where metric in ('queue', 'batch', 'process_memory_bytes') and device is not null),
moments as (
    from (
        select distinct cell, trial, metric, unnest([from_ns, to_ns]) as at_ns
        from (from parts qualify dense_rank() over (partition by cell, trial, metric order by device) <= 9)
    )
    join (select distinct cell, trial, metric, device from parts) using (cell, trial, metric)
),
sums as (
    select p.cell, stage, load, p.metric, steady_sum(first + (last - first) * (at_ns - from_ns) / (to_ns - from_ns)) as total
    from moments m asof join parts p on m.cell = p.cell and m.trial = p.trial and m.metric = p.metric and m.device = p.device and at_ns >= from_ns
    where at_ns <= to_ns
    group by p.cell, stage, load, p.metric, p.trial, at_ns
)
select cell, stage, load, metric, max(total) as peak from sums group by all;

create temp table totals as
with by_metric as (
    select cell, stage, load, metric, coalesce(servers, 1) as servers, prefill_servers,
        -- A router adds to the CPU and the memory, and is no server.
        how_many(mean is not null and device is distinct from 'router') as reporting,
        steady_sum(mean) as summed_mean, max(mean) as highest_mean, max(max) as highest,
        if(count(rise) = count(*), steady_sum(rise), null) as summed_rise,
        if(count(rise) = count(*), steady_sum(rise / covered_s), null) as summed_rate,
        if(how_many(starts_with(device, 'prefill-') and rise is not null and coverage >= 0.999) = prefill_servers,
           steady_sum(if(starts_with(device, 'prefill-'), rise, null)), null) as prefill_rise
    from readings join (select cell, servers, prefill_servers from declared_cells) using (cell)
    where server_metric(metric) or metric in ('process_cpu_s', 'process_memory_bytes')
    group by cell, stage, load, metric, servers, prefill_servers
),
whole as (
    select *, coalesce(peak, highest) as joint_peak,
        -- Some servers list a counter only once it has counted something, so one that gives any reading has given its part.
        servers = if(server_counter(metric), max(if(server_metric(metric), reporting, 0)) over (partition by cell, stage, load), reporting) as complete
    from by_metric left join joint_peaks using (cell, stage, load, metric)
)
select cell, stage, load,
    max(summed_mean) filter (metric = 'queue') as queue_mean, max(joint_peak) filter (metric = 'queue') as queue_max,
    max(summed_mean) filter (metric = 'batch') as batch_mean, max(joint_peak) filter (metric = 'batch') as batch_max,
    -- The fullest cache is the one that will preempt.
    max(highest_mean) filter (metric = 'kv_usage') as kv_usage_mean, max(highest) filter (metric = 'kv_usage') as kv_usage_max,
    round(max(summed_rise) filter (metric = 'preemptions')) as preemptions,
    max(summed_rate) filter (metric = 'process_cpu_s') as server_cpu_cores_mean,
    max(joint_peak) filter (metric = 'process_memory_bytes') as server_memory_max_bytes,
    max(summed_rise) filter (metric = 'accepted_tokens') / positive(max(summed_rise) filter (metric = 'drafted_tokens')) as acceptance_rate,
    -- Both halves of a pair see each prompt, and only the first computes it.
    max(prefill_rise) filter (metric = 'cached_tokens') / positive(max(prefill_rise) filter (metric = 'input_tokens')) as prefill_cached_share
from whole
where complete
group by all;
