-- needs: declared_cells(cell, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns)
-- needs: experiment(repeats)
-- needs: noise(cell, stage, load, metric, upper_bound)
-- needs: points(git_commit, run_id, cell, stage, load, trials, verdict)
-- A row is a load that was repeated to confirm it. It held if the pooled point passes
-- and so does the one-sided 95 % upper bound of each limited metric, there or at a higher load.
create table confirmations as
with limits as (
    unpivot (select cell, ttft_limit_ns as ttft_at_slo_ms, tpot_limit_ns as tpot_at_slo_ms,
                    e2e_limit_ns as e2e_at_slo_ms, stall_limit_ns as stall_at_slo_ms from declared_cells)
    on columns(* exclude (cell)) into name metric value limit_ns
),
tested as (
    select p.git_commit, p.run_id, p.cell, p.load,
        p.verdict = 'pass' and p.trials >= e.repeats as passes,
        bool_and(coalesce(n.upper_bound * 1e6 <= l.limit_ns, l.metric is null)) as bounded
    from points p
    cross join experiment e
    left join limits l using (cell)
    left join noise n using (cell, stage, load, metric)
    where p.stage = 'confirm'
    group by p.git_commit, p.run_id, p.cell, p.load, p.verdict, p.trials, e.repeats
)
select git_commit, run_id, cell, load, passes and bool_or(passes and bounded) over (partition by cell order by load desc) as held
from tested
order by cell, load;
