-- needs: cells(status, simulated)
-- needs: experiment(git_commit, run_id, experiment, dirty, started_at, parent_run_id)
-- The one row is the run.
create table runs as
select git_commit, run_id, experiment, dirty,
    (select case when bool_or(status = 'unfinished') then 'interrupted'
                 when bool_or(status = 'error') then 'partial'
                 else 'complete' end from cells) as status,
    started_at, parent_run_id,
    (select count(*) from cells) as cells,
    (select bool_or(simulated) from cells) as simulated
from experiment;
