-- needs: bounds(cell, best_possible_per_s, trials, rechecks)
-- needs: cells(cell, workload, status, baseline, position)
-- needs: declared_cells(cell, max_load)
-- needs: entrants(cell, workload, position, confirmed, doubtful, cost_per_request, cost_per_request_high, margin)
-- needs: entrants(cost_at_choice, missed)
-- needs: experiment(search, utilization)
-- needs: prices(cell, per_hour)
-- needs: raced(cell, set_aside)
-- needs: this(*)
-- A row of `bars` is a cell of a race that is eligible. Any cell that cannot cost less than its `bar` neither overlaps it nor ties with it.
-- Until it is confirmed a tenth above its cost stands for a range. A cell that later launches were needed to judge sets no bar before that.
create temp table bars as
select cell, workload, position,
    greatest(coalesce(cost_per_request_high, if(search, 1.1, 1) * cost_per_request), (1 + e.margin) * greatest(cost_per_request, cost_at_choice)) as bar
from entrants e left join bounds using (cell), (select search from experiment)
where missed is null and cost_per_request is not null and not doubtful and (confirmed or rechecks is null)
    and cell in (select cell from declared_cells where max_load is not null);

-- A row is a cell that a race has dropped: even at its best it costs more than the whole range of an eligible cell, and too much to tie with it.
-- It follows from the trials and the prices alone, so a new price, or a leader that falls, takes away the rows that no longer hold.
create table eliminations as
with leaders as (select workload, first(cell order by bar, position) as beaten_by, min(bar) as bar from bars group by workload)
select this.*, cell, workload, beaten_by, per_hour / (utilization * 3600 * best_possible_per_s) as best_possible_cost, bar as cost_to_beat,
    best_possible_per_s, trials, rechecks
from raced join cells using (cell) join bounds using (cell) join prices using (cell) join leaders using (workload), this, (select utilization from experiment)
where set_aside and not baseline and status != 'error' and best_possible_cost > bar
order by workload, best_possible_cost, position;
