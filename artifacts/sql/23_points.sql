-- needs: facts(cell, fact)
-- needs: readings(cell, stage, load, metric, device, mean, min, max)
-- needs: samples(*)
-- needs: totals(cell, stage, load, queue_mean, queue_max, batch_mean, batch_max, kv_usage_mean, kv_usage_max, preemptions)
-- needs: totals(server_cpu_cores_mean, server_memory_max_bytes, acceptance_rate, prefill_cached_share)
-- A row is a point: the trials of one cell, stage and load, pooled, with what the server and the hardware said meanwhile.
create table points as
with devices as (
    select cell, stage, load,
        max(max) filter (metric = 'gpu_memory_used_bytes') / positive(max(max) filter (metric = 'gpu_memory_total_bytes')) as card_used,
        min(min) filter (metric = 'host_memory_available_bytes') / positive(max(max) filter (metric = 'host_memory_total_bytes')) as host_free,
        bool_or(metric = 'kv_usage') as has_cache
    from readings
    group by cell, stage, load, device
),
-- The host's memory says nothing of a card that could not be read, and neither says anything of a KV cache that gave no total.
memory as (
    select cell, stage, load,
        coalesce(1 - max(card_used), min(host_free) filter (cell not in (select cell from facts where fact = 'accelerator'))) as free
    from devices group by cell, stage, load having not bool_or(has_cache)
),
cards as (
    select cell, stage, load,
        steady_mean(if(metric = 'gpu_utilization', mean, null)) as gpu_utilization_mean,
        max(max) filter (metric = 'gpu_utilization') as gpu_utilization_max,
        steady_mean(if(metric = 'gpu_memory_controller', mean, null)) as gpu_memory_controller_mean,
        max(max) filter (metric = 'gpu_memory_controller') as gpu_memory_controller_max,
        max(max) filter (metric = 'gpu_memory_used_bytes') as gpu_memory_max_bytes,
        steady_mean(if(metric = 'gpu_power_w', mean, null)) as gpu_power_mean_w,
        max(max) filter (metric = 'gpu_power_w') as gpu_power_max_w,
        max(mean) filter (metric = 'gpu_throttled') as gpu_throttled_share
    from readings
    group by all
)
select s.* exclude (trial, repeat) replace (coalesce(s.cached_share, prefill_cached_share) as cached_share),
    queue_mean, queue_max, batch_mean, batch_max, kv_usage_mean, kv_usage_max, preemptions, cards.* exclude (cell, stage, load),
    server_cpu_cores_mean, server_memory_max_bytes, coalesce(1 - kv_usage_max, memory.free) as memory_headroom, acceptance_rate
from samples s
left join totals using (cell, stage, load)
left join cards using (cell, stage, load)
left join memory using (cell, stage, load)
where s.trial is null
order by cell, stage, load;
