-- needs: cells(git_commit, run_id, cell, workload, baseline, position)
-- needs: experiment(margin)
-- needs: raced(cell, set_aside)
-- A row of `pairs` is a cell and what it is held against. `assay compare` makes its own, from one run or two,
-- and then runs the same comparisons.
create temp view pairs as
select c.git_commit, c.run_id, c.cell, b.run_id as baseline_run_id, b.cell as baseline, true as paired, e.margin
from cells c join cells b on b.workload = c.workload and b.baseline and not c.baseline, experiment e
where c.cell not in (select cell from raced where set_aside);

-- Without a baseline, any two cells of a workload can still cross over, while there are few enough to read.
create temp view rivals as
from pairs
union all
select c.git_commit, c.run_id, c.cell, b.run_id, b.cell, true, e.margin
from (from cells window whole as (partition by workload) qualify not bool_or(baseline) over whole and count(*) over whole <= 16) c
join cells b on b.workload = c.workload and b.position < c.position, experiment e;
