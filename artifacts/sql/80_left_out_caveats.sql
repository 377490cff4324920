-- needs: cells(cell, workload, status)
-- needs: declared_evals(workload, eval, floor, relative_floor)
-- needs: events(cell, kind, text)
-- needs: matrix(cell, model, precision, serving, hardware, workload, baseline, left_out)
-- Caveats on what the experiment has and the run did not measure.
create temp view left_out_caveats(rank, cell, kind, qualifies, text) as
-- A cell goes by the axes that have more than one entry.
with named as (
    select left_out, baseline, cell, concat_ws('/',
        if(count(distinct model) over () > 1, model, null), if(count(distinct precision) over () > 1, precision, null),
        if(count(distinct serving) over () > 1, serving, null), if(count(distinct hardware) over () > 1, hardware, null),
        if(count(distinct workload) over () > 1, workload, null)) || if(baseline, ' (the baseline)', '') as name
    from matrix
)
select if(left_out = 'skip', 6, 1), null::varchar, 'left_out', 'decision', printf('%s left out %d of %d cells, which %s not measured: %s%s',
    if(left_out = 'skip', '`skip`', '--cells'), count(*), (select count(*) from matrix), if(count(*) = 1, 'was', 'were'),
    array_to_string(list(name order by baseline desc, cell)[:4], ', '),
    if(count(*) > 4, printf(' and %d more in the table `matrix`', count(*) - 4), ''))
from named where left_out is not null
group by left_out
union all
select 1, c.cell, 'stage_left_out', if(bool_or(coalesce(e.floor, e.relative_floor) is not null), 'decision', 'quality'),
    'the quality stage was not run, so there is no score on ' || string_agg(e.eval, ', ' order by e.eval)
from cells c join declared_evals e using (workload)
where c.status = 'ok' and c.cell in (select cell from matrix)
    and c.cell not in (select cell from events where kind = 'finished' and list_contains(string_split(text, ','), 'quality'))
group by c.cell;
