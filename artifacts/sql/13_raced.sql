-- needs: cells(cell, machine)
-- needs: declared_cells(cell, slo)
-- needs: events(cell, event, kind, text, machine)
-- needs: trials(cell, stage, variant)
-- A row of `raced` is a cell that a race has tried. It is `set_aside` until it is recalled as a finalist, and its sweep is
-- `partial` unless it was then swept in full. It is `searched` once the edge of its present SLO is found, and `vetted` if its quality was checked after that.
create temp table raced as
with sweeps as (
    select cell, bool_and(variant is not null) as partial from trials where stage = 'sweep' group by cell having bool_or(variant = 'race')
),
turns as (
    select cell, not bool_or(kind = 'recalled' and text in ('final', 'overturned')) as set_aside,
        coalesce(bool_or(kind = 'searched' and e.machine = c.machine and text = d.slo), false) as searched,
        coalesce(list_contains(string_split(arg_max(text, event) filter (kind = 'finished'), ','), 'vetted'), false) as vetted
    from events e join cells c using (cell) join declared_cells d using (cell)
    group by cell
)
from sweeps join turns using (cell);
