-- needs: experiment(git_commit, run_id)
-- The one row of `this` names the run, for the tables to begin their rows with.
create temp view this as select git_commit, run_id from experiment;
