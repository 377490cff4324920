-- needs: facts(cell, fact)
-- needs: readings(cell, stage, load, metric, device, mean, min, max, rise, covered_s)
-- needs: samples(*)
-- A row is a point: the trials of one cell, stage and load, pooled, with what the server and the hardware said meanwhile.
create table points as
with devices as (
    select cell, stage, load,
        max(max) filter (metric = 'gpu_memory_used_bytes') / positive(max(max) filter (metric = 'gpu_memory_total_bytes')) as card_used,
        min(min) filter (metric = 'host_memory_available_bytes') / positive(max(max) filter (metric = 'host_memory_total_bytes')) as host_free
    from readings
    group by cell, stage, load, device
),
-- The host's memory says nothing of a card that could not be read.
memory as (
    select cell, stage, load,
        coalesce(1 - max(card_used), min(host_free) filter (cell not in (select cell from facts where fact = 'accelerator'))) as free
    from devices group by cell, stage, load
),
sampled as (
    select cell, stage, load,
        max(mean) filter (metric = 'queue') as queue_mean, max(max) filter (metric = 'queue') as queue_max,
        max(mean) filter (metric = 'batch') as batch_mean, max(max) filter (metric = 'batch') as batch_max,
        max(mean) filter (metric = 'kv_usage') as kv_usage_mean, max(max) filter (metric = 'kv_usage') as kv_usage_max,
        round(max(rise) filter (metric = 'preemptions')) as preemptions,
        steady_mean(if(metric = 'gpu_utilization', mean, null)) as gpu_utilization_mean,
        max(max) filter (metric = 'gpu_utilization') as gpu_utilization_max,
        steady_mean(if(metric = 'gpu_memory_controller', mean, null)) as gpu_memory_controller_mean,
        max(max) filter (metric = 'gpu_memory_controller') as gpu_memory_controller_max,
        max(max) filter (metric = 'gpu_memory_used_bytes') as gpu_memory_max_bytes,
        steady_mean(if(metric = 'gpu_power_w', mean, null)) as gpu_power_mean_w,
        max(max) filter (metric = 'gpu_power_w') as gpu_power_max_w,
        max(mean) filter (metric = 'gpu_throttled') as gpu_throttled_share,
        max(rise / covered_s) filter (metric = 'process_cpu_s') as server_cpu_cores_mean,
        max(max) filter (metric = 'process_memory_bytes') as server_memory_max_bytes,
        steady_sum(if(metric = 'accepted_tokens', rise, null)) / positive(steady_sum(if(metric = 'drafted_tokens', rise, null))) as acceptance_rate
    from readings
    group by all
)
select s.* exclude (trial, repeat), sampled.* exclude (cell, stage, load, acceptance_rate),
    coalesce(1 - kv_usage_max, memory.free) as memory_headroom, acceptance_rate
from samples s
left join sampled using (cell, stage, load)
left join memory using (cell, stage, load)
where s.trial is null
order by cell, stage, load;
