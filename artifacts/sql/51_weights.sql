-- needs: cells(cell, workload)
-- needs: experiment(edges)
-- needs: kinds(cell, embeds)
-- needs: latencies(point, measured, valid, tokens)
-- needs: mixes(mix, bucket, output_tokens, weight)
-- needs: point_numbers(point, cell)
-- needs: this(*)
-- needs: workload_rows(workload, output_tokens, weight, messages)
-- needs: workloads(workload)
-- A row is the share of requests that one mix puts in one bucket. The mix "workload" is the workload's own.
create table weights as
with given as (
    select workload, 'workload' as mix, null as bucket, output_tokens, weight from workload_rows where messages is null
    union all
    -- Real prompts name only a cap, so their lengths are those that the workload's cells gave them.
    select workload, 'workload', null, tokens, 1
    from latencies join point_numbers using (point) join cells using (cell)
    where measured and valid and workload in (select workload from workload_rows where messages is not null)
    union all
    select workload, mix, bucket, output_tokens, weight from mixes, (select workload from workloads)
),
lengths as (
    select workload, mix, bucket, output_tokens, weight, count(*) as n from given
    where weight > 0 and workload not in (select workload from cells join kinds using (cell) group by workload having bool_and(embeds))
    group by all
),
summed as (
    select workload, mix, coalesce(bucket, bucket_of(output_tokens, edges)) as bucket, steady_sum(weight * n) as weight
    from lengths, experiment
    group by all
),
totals as (select workload, mix, steady_sum(weight) as total from summed group by all)
select this.*, workload, mix, bucket, weight / total as share
from summed join totals using (workload, mix), this
order by workload, mix, bucket;
