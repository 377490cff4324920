-- needs: kinds(cell, embeds)
-- needs: query_latency(cell, stage, load, trial, p99_ms)
-- needs: samples(cell, stage, load, trial, requests, requests_per_s, output_tokens_per_s, input_tokens_per_s, ttft_mean_ms)
-- needs: samples(ttft_p50_ms, ttft_p90_ms, ttft_p95_ms, ttft_p99_ms, ttft_at_slo_ms, tpot_mean_ms, tpot_p50_ms, tpot_p90_ms)
-- needs: samples(tpot_p95_ms, tpot_p99_ms, tpot_at_slo_ms, e2e_mean_ms, e2e_p50_ms, e2e_p90_ms, e2e_p95_ms, e2e_p99_ms)
-- needs: samples(e2e_at_slo_ms, stall_mean_ms, stall_p50_ms, stall_p90_ms, stall_p95_ms, stall_p99_ms, stall_at_slo_ms)
-- A row of `spreads_of_repeats` is one metric of a repeated point. Its `spread` is the standard deviation of the
-- repeats' logarithms around the pooled figure's. A window of live traffic in which nothing arrived has no latency.
create temp table spreads_of_repeats as
with repeated as (
    select * replace (if(embeds, input_tokens_per_s, null) as input_tokens_per_s)
    from samples join kinds using (cell) where stage in ('noise', 'confirm', 'quote')
),
counts as (
    select cell, stage, load, count(*) as trials, count(*) filter (requests > 0) as with_requests from repeated where trial is not null group by all
),
figures as (
    from (unpivot (select cell, stage, load, trial, columns('^(ttft|tpot|e2e|stall)_.*_ms$|^(requests|output_tokens|input_tokens)_per_s$') from repeated)
          on columns(* exclude (cell, stage, load, trial)) into name metric value value)
    union all
    select cell, stage, load, trial, 'query_p99_ms', p99_ms from query_latency where p99_ms is not null
)
select pooled.cell, pooled.stage, pooled.load, pooled.metric, pooled.value,
    if(pooled.metric like '%per_s', trials, with_requests) as repeats,
    -- A repeat with no logarithm leaves the interval unbounded, unless all are 0, as is the TPOT of one-chunk replies.
    case
        when repeats < 2 then null
        when count(*) filter (one.value = 0) = repeats then 0
        when count(positive(one.value)) = repeats
            then sqrt(steady_sum((ln(positive(one.value)) - ln(positive(pooled.value))) ^ 2) / (repeats - 1))
    end as spread
from figures pooled
join counts using (cell, stage, load)
left join figures one on (one.cell, one.stage, one.load, one.metric) = (pooled.cell, pooled.stage, pooled.load, pooled.metric)
    and one.trial is not null
where pooled.trial is null
group by pooled.cell, pooled.stage, pooled.load, pooled.metric, pooled.value, trials, with_requests;
