-- needs: timed(cell, trial, stage, load, scenario, query, scheduled_ns, end_ns, valid, measured)
-- A row of `query_latency` is a multi-stream point (its trial is null) or one trial of it.
-- A query lasts until its last sample has ended, and for ever if one of them failed.
create temp table query_latency as
with queries as (
    select cell, stage, load, trial, if(bool_and(valid), max(end_ns) - min(scheduled_ns), null) as ns
    from timed
    where measured and query is not null and scenario = 'multi-stream'
    group by cell, stage, load, trial, query
)
select cell, stage, load, trial, list_sort(list(ns) filter (ns is not null))[nearest_rank(count(*), 99)] / 1e6 as p99_ms
from queries
group by grouping sets ((cell, stage, load), (cell, stage, load, trial));
