-- needs: cells(cell, workload, baseline)
-- needs: declared_evals(workload, eval, scorer, graded, floor, relative_floor)
-- needs: floor_tests(cell, eval, gap, gap_low, gap_high, more_items)
-- needs: scored(cell, stage, variant, load, eval, item, valid, score, output_tokens, e2e_ns)
-- needs: this(*)
-- A row is a cell's score on one quality set, held against its floor.

-- A whole number of two significant digits.
create temp macro rounded_up(x) as
    [ceil(greatest(x, 1) / unit) * unit for unit in [pow(10, floor(log10(greatest(x, 10))) - 1)] if x < 1e15][1]::bigint;

create table quality as
with means as (
    select cell, eval, max(load) as load, count(*) as items, count(score) as scored_items,
        count(*) filter (not valid) as failed_items,
        if(count(score) = count(*), steady_mean(score), null) as score,
        steady_sum(score * score) as squares,
        bool_or(score not in (0, 1)) as fractional,
        avg(output_tokens) filter (valid) as output_tokens_mean,
        percentile_agg(e2e_ns, 50) / 1e6 as e2e_p50_ms,
        percentile_agg(e2e_ns, 95) / 1e6 as e2e_p95_ms
    from scored
    where stage = 'quality'
    group by cell, eval
),
changes as (
    select cell, eval, count(*) filter (a.score != b.score) / count(*) as changed_share
    from scored a join scored b using (cell, stage, eval, item)
    where stage = 'disagreement' and a.variant = 'first' and b.variant = 'same_load' and a.valid and b.valid
    group by cell, eval
),
quantiles as materialized (
    select items, t_critical(0.05, items - 1) as t from (select distinct items from means where items >= 2)
),
bounded as (
    select m.*, c.workload, c.baseline, e.scorer, e.floor as absolute_floor, e.relative_floor,
        e.graded or coalesce(m.fractional, false) as is_graded,
        t * sqrt(greatest(0, squares - m.items * score * score) / (m.items - 1) / m.items) as half_width,
        1.96 * sqrt(coalesce(changed_share, 0) / m.items) as noise_floor
    from means m
    join cells c using (cell)
    join declared_evals e using (workload, eval)
    left join changes using (cell, eval)
    left join quantiles on quantiles.items = m.items
),
floored as (
    select q.*, q.output_tokens_mean / positive(b.output_tokens_mean) as length_ratio,
        coalesce(q.absolute_floor, q.relative_floor) is not null as has_floor,
        -- A relative floor is unknown, and so missed, until the baseline has a score.
        if(q.relative_floor is not null and b.score is null, null, greatest(q.absolute_floor, q.relative_floor * b.score)) as floor
    from bounded q
    left join bounded b on b.baseline and (b.workload, b.eval) = (q.workload, q.eval)
),
-- It takes every floor to pass a cell, and one to fail it.
tests as (
    select cell, eval, min(gap_low) as gap_low, min(gap_high) as gap_high,
        case when min(gap) < 0 then min(more_items) filter (gap < 0)
             when bool_and(gap > 0 or gap_low >= 0) then max(more_items) filter (gap_low < 0) end as wanted
    from floor_tests
    group by cell, eval
),
judged as (
    select f.*, gap_low, gap_high,
        case when gap_low >= 0 then 'pass' when gap_high < 0 then 'fail' when gap_low < 0 then 'undecided' end as verdict,
        if(verdict = 'undecided', rounded_up(wanted), null) as more_items
    from floored f
    left join tests t on (t.cell, t.eval) = (f.cell, f.eval) and f.floor is not null
)
select this.*, cell, eval, items, score,
    case when score is null then null when not is_graded then wilson(score, items, -1)
         when half_width is not null then greatest(0, score - half_width) end as low,
    case when score is null then null when not is_graded then wilson(score, items, 1)
         when half_width is not null then least(1, score + half_width) end as high,
    if(has_floor, verdict is not distinct from 'pass', null) as passed,
    floor, noise_floor, scorer, is_graded as graded, load, scored_items, failed_items,
    output_tokens_mean, length_ratio, e2e_p50_ms, e2e_p95_ms, verdict, gap_low, gap_high, more_items,
    case
        when not has_floor or passed then null
        when score is null then 'quality floor: ' || eval || ' has no score'
        when verdict is null then 'quality floor: the baseline has no score on ' || eval
        when verdict = 'fail' then printf('below the quality floor: %s %.3g < %.3g', eval, score, floor)
        else printf('quality floor undecided, not failed: %s %.3g against %.3g on %d %s, and %s', eval, score, floor, items,
            if(items = 1, 'item', 'items'),
            if(more_items is null, 'no number of items like them would settle it',
                format('about {:,} more like them would {} it', more_items, if(score > floor, 'pass', 'fail'))))
    end as reason
from judged, this
order by cell, eval;
