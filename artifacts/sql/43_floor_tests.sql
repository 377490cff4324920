-- needs: answers(cell, eval, item, score)
-- needs: cells(cell, workload, baseline, measured_as)
-- needs: declared_evals(workload, eval, floor, relative_floor)
-- A row of `floor_tests` is a cell against one floor of one quality set. An item's gap is its score less the absolute
-- floor, or less the relative floor's share of the baseline's score on that item. The test bounds the mean gap.

-- The bound is Gaffke's: add one item with the worst gap that there can be, give all the items flat Dirichlet weights,
-- and take a quantile of their mean. For scores of 0 and 1 and an absolute floor, that is Clopper and Pearson's.
-- The quantile is a saddlepoint's: with each item's weight tilted from 1 to g, it is this normal deviate, given the sums
-- of -ln g and of (g - 1)². The correction is unstable near the centre, where no bound lies.
create temp macro deviate(logs, squares) as
    case when logs > 0.1 then sqrt(2 * logs) + ln(squares / (2 * logs)) / sqrt(8 * logs) else 0 end;

-- `gaps` counts the items by gap, and `worst` is the added one's. Weights are in proportion to 1 / (1 + tilt × (gap - worst)).
create temp macro tilted(gaps, worst, tilt) as {
    weight: 1 + list_sum([g.items / (1 + tilt * (g.gap - worst)) for g in gaps]),
    squares: 1 + list_sum([g.items / (1 + tilt * (g.gap - worst)) ^ 2 for g in gaps]),
    logs: list_sum([g.items * ln(1 + tilt * (g.gap - worst)) for g in gaps])};

-- The same sums over the real items alone, with the tilt taken about a gap of 0.
create temp macro tilted_at_floor(gaps, tilt) as {
    pull: list_sum([g.items * g.gap / (1 + tilt * g.gap) for g in gaps]),
    squares: list_sum([g.items * (1 / (1 + tilt * g.gap) - 1) ^ 2 for g in gaps]),
    logs: list_sum([g.items * ln(1 + tilt * g.gap) for g in gaps])};

create temp view floor_tests as
with recursive floors as (
    select cell, eval, baseline, workload, f.*
    -- A cell that differs from the baseline only in price has the baseline's own answers.
    from (select cell, workload, bool_or(baseline) over (partition by coalesce(measured_as, cell)) as baseline from cells) join declared_evals using (workload),
        unnest([{level: floor, share: 0}, {level: 0, share: relative_floor}]) u(f)
    where f.level + f.share is not null
),
counts as (
    select f.cell, f.eval, level, share, f.baseline and share > 0 as own,
        a.score - level - if(share > 0, share * b.score, 0) as gap, count(*) as items
    from floors f
    join answers a using (cell, eval)
    left join cells c on c.baseline and c.workload = f.workload
    left join answers b on (b.cell, b.eval, b.item) = (c.cell, a.eval, a.item)
    group by all
),
tests as (
    select cell, eval, level, share, own, sum(items)::bigint as n, round(steady_sum(gap * items) / n, 12) as mean,
        list({gap: gap, items: items} order by gap) as gaps,
        count(*) filter (not own) over (partition by cell, eval) as tested
    from counts
    group by cell, eval, level, share, own
    having count(gap) = count(*)
),
-- The upper bound is the lower bound of the negated gaps. Either of two floors can fail a cell, so they share the 5 %.
sides as materialized (
    select cell, eval, level, share, own, n, mean, side,
        [{gap: side * g.gap, items: g.items} for g in gaps] as gaps,
        if(side = 1, -level - share, level - 1) as worst,
        if(side = -1 and tested = 2, z95(), 1.6448536269514722::double) as z
    from tests, (values (1), (-1)) s(side)
),
-- Two bisections run side by side. One finds the bound. The other keeps the bound at 0, and finds how many `times` the
-- items it takes to put it there: its tilt stays under 1 / -worst, at which the added item would have all the weight.
search as (
    select *, 16::double as step, 0::double as log_tilt, 0::double as log_odds, null::double as bound, null::double as times from sides
    union all
    select * exclude (t, rest, at_floor) replace (step / 2 as step,
        log_tilt + if(deviate(t.logs + (n + 1) * ln(t.weight / (n + 1)), t.squares * ((n + 1) / t.weight) ^ 2 - (n + 1)) < z, step, -step) as log_tilt,
        log_odds + if(deviate(times * at_floor.logs + ln(rest), times * at_floor.squares + (1 / rest - 1) ^ 2) < z and times is not null, step, -step) as log_odds)
    from (
        select * replace (worst + ((n + 1) / t.weight - 1) / exp(log_tilt) as bound, -worst / rest / positive(at_floor.pull) as times)
        from (
            select *, tilted(gaps, worst, exp(log_tilt)) as t, 1 / (1 + exp(log_odds)) as rest,
                if(side * mean > 0, tilted_at_floor(gaps, 1 / (1 + exp(-log_odds)) / positive(-worst)), null) as at_floor
            from search where step > 1e-9))
)
-- A baseline's share of its own score is not in doubt.
select cell, eval, mean as gap,
    if(own, mean, round(max(bound) filter (side = 1), 12)) as gap_low,
    if(own, mean, 0 - round(max(bound) filter (side = -1), 12)) as gap_high,
    max(times) * n - n as more_items
from search
where step <= 1e-9
group by cell, eval, level, share, own, n, mean;
