-- needs: cells(cell, scenario)
-- needs: composite(cell, stage, load, mix, metric, empty_share)
-- needs: decision(cell, workload, cost_per_request, reason, chosen)
-- needs: disagreement(cell, same_load_rate, other_load_rate, load, other_load, batch_affects_output)
-- needs: mixes()
-- needs: quality(cell, eval, items, load, scored_items, failed_items, length_ratio, verdict, more_items, reason)
-- needs: scored(cell, stage, text)
-- Caveats on quality and on the composite.
create temp table redactions as
select cell, count(*) as redacted from scored where stage = 'quality' and contains(text, '[redacted:') group by cell;

create temp view output_caveats(rank, cell, kind, qualifies, text) as
with gaps as (
    select cell, mix, empty_share > 0.01 + 1e-9 as refused, max(empty_share) as empty_share,
        string_agg(stage || ' ' || said(load), ', ' order by stage, load) as places
    from composite where metric = 'e2e' and empty_share > 0 group by cell, mix, refused
),
-- The cells that would be eligible if their undecided floors were passed.
undecided as (
    select cell, workload, cost_per_request, string_agg(eval || case
        when more_items is null then ' is undecided, not failed, and is too near its floor for more items to settle'
        else format(' is undecided, not failed, and needs about {:,} more items', more_items) end, '; ' order by eval) as wants
    from quality q join decision d using (cell)
    where q.verdict = 'undecided' and cost_per_request is not null
    group by cell, workload, cost_per_request, d.reason
    having d.reason = string_agg(q.reason, '; ' order by eval)
)
select 0, u.cell, 'quality_undecided', 'decision',
    if(w.cell is null, 'it could be chosen', 'it costs ' || percent(1 - u.cost_per_request / w.cost_per_request) || ' less than the chosen cell')
        || ', and lacks only a verdict on its quality: ' || u.wants
from undecided u left join decision w on w.workload = u.workload and w.chosen
where w.cell is null or u.cost_per_request < w.cost_per_request
union all
select 6, cell, 'quality_length', 'quality', eval || ': its answers are ' || percent(length_ratio) || ' as long as the baseline''s'
from quality where length_ratio not between 0.9 and 1.1
union all
select 5, cell, 'quality_failures', 'quality', printf('%s: %d of %d requests failed, and score 0', eval, failed_items, items)
from quality where failed_items > 0
union all
select 6, cell, 'quality_load', 'quality', printf('%s: its %d items cannot fill %s streams, so it was answered under less load', eval, items, said(load))
from quality join cells using (cell) where items < load and scenario != 'server'
union all
select 5, cell, 'quality_redacted', 'quality', printf('%d outputs held a credential, which was removed before they were scored', redacted)
from redactions
union all
select 5, cell, 'unscored', 'quality', printf('%s: %d of %d outputs have no score yet; `assay derive` takes the scores', eval, items - scored_items, items)
from quality where scored_items < items
union all
select 6, cell, 'batch_affects_output', 'quality',
    printf('batch composition affects this cell''s output: %s of texts changed at load %s, against %s at load %s',
        percent(other_load_rate), said(other_load), percent(same_load_rate), said(load))
from disagreement where batch_affects_output
union all
select 8, cell, if(refused, 'composite_missing', 'composite_dropped'), 'composite',
    printf('mix %s: buckets with up to %s of its weight had no request at %s, so %s', mix, percent(empty_share), places,
        if(refused, 'it has no composite there', 'they were left out'))
from gaps
union all
select distinct 8, null, 'reweighted', 'composite', 'a composite under another mix predicts latency, not capacity or cost' from mixes;
