-- needs: members(cell, role, number, replica, peers)
-- needs: readings(cell, stage, load, metric, device, mean, max, rise, coverage)
-- needs: samples(git_commit, run_id, cell, stage, load, trial, valid_requests, cached_share)
-- needs: timed(cell, trial, stage, load, in_points, request, input_tokens, output_tokens, cached_tokens, session, replica, valid)
-- needs: timed(measured)
-- A row is one server of a deployment at one point: its share of the load among those of its role, and its cache hits.
-- They come from the requests if every valid one names a server of that role, and else from the servers' own counters.
create table balance as
with asked as (from timed semi join members using (cell) where measured and in_points),
answered as (
    select cell, stage, load, replica, count(*) as named, how_many(valid) as named_valid,
        sum(if(valid and input_tokens is not null, coalesce(cached_tokens, 0), null)) / nullif(sum(if(valid, input_tokens, null)), 0) as hit_share
    from asked
    group by cell, stage, load, replica
),
-- A session's requests may go to one server together. The sum of the squares of the sessions' shares is one over
-- the number of equal draws that they amount to.
draws as (
    select cell, stage, load, sum(n * n) / sum(n) ^ 2 as by_requests, sum(tokens * tokens) / positive(sum(tokens) ^ 2) as by_tokens
    from (
        select cell, stage, load, count(*) as n, sum(output_tokens) as tokens
        from asked group by cell, stage, load, trial, session, if(session is null, request, null)
    )
    group by all
),
own as (
    select cell, stage, load, device as replica,
        max(counted) filter (metric = 'served_requests') as served, max(counted) filter (metric = 'output_tokens') as generated,
        max(counted) filter (metric = 'cached_tokens') / positive(max(counted) filter (metric = 'input_tokens')) as counted_hit_share,
        max(mean) filter (metric = 'queue') as queue_mean, max(mean) filter (metric = 'batch') as batch_mean,
        max(max) filter (metric = 'kv_usage') as kv_usage_max
    from (select *, if(coverage >= 0.999, rise, null) as counted from readings)
    group by all
),
sourced as (
    select *,
        case
            when sum(named_valid) over peer = valid_requests and valid_requests > 0 then 'requests'
            when count(served) over peer = peers then 'request_counters'
            when count(generated) over peer = peers then 'token_counters'
        end as source,
        case source when 'requests' then coalesce(named, 0) when 'request_counters' then served when 'token_counters' then generated end as work
    from (select git_commit, run_id, cell, stage, load, valid_requests, cached_share is not null as names_hits from samples where trial is null)
    join members using (cell)
    left join answered using (cell, stage, load, replica)
    left join own using (cell, stage, load, replica)
    left join draws using (cell, stage, load)
    window peer as (partition by cell, stage, load, role)
),
shared as (
    select *, work / positive(list_sum(list_sort(list(work) over (partition by cell, stage, load, role)))) as load_share, 1 / peers as even,
        sqrt(even * (1 - even) * if(source = 'token_counters', by_tokens, by_requests)) as deviation
    from sourced
)
select git_commit, run_id, cell, stage, load, replica, role, source,
    if(source = 'token_counters', null, round(work)::bigint) as requests, load_share, load_share * peers as load_ratio,
    -- Were sessions dealt at random, fewer than one point in a hundred would have a server so many deviations from an even share.
    abs(load_share - even) > greatest(0.1 * even, sqrt(2 * ln(200 * peers)) * deviation) as lopsided,
    case when role = 'decode' then null when source = 'requests' and names_hits then hit_share else counted_hit_share end as cached_share,
    queue_mean, batch_mean, kv_usage_max
from shared
order by cell, stage, load, role desc, number;
