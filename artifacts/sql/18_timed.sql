-- needs: declared_cells(cell, slo, percentile, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns)
-- needs: events(cell, event, kind, machine)
-- needs: kinds(cell, embeds)
-- needs: requests(*)
-- needs: trials(*)
-- A row of `timed` is a request of a trial that counts, with its latencies.
-- A trial counts when it is complete and ran on the machine that its cell was last provisioned on.
-- One that was cut short for missing an SLO says nothing of another.
create temp table counted as
select t.* exclude (git_commit, run_id), d.percentile, d.ttft_limit_ns, d.tpot_limit_ns, d.e2e_limit_ns, d.stall_limit_ns, embeds,
    t.stage not in ('cold', 'quality', 'fidelity', 'disagreement', 'check') as in_points
from trials t
join (select cell, arg_max(machine, event) as machine from events where kind = 'provisioned' group by cell) using (cell, machine)
join declared_cells d using (cell)
join kinds using (cell)
where t.status = 'complete' and (coalesce(t.ended_early, 'pass') = 'pass' or t.slo = d.slo);

create temp view timed as
select t.*, r.* exclude (git_commit, run_id, cell, trial, stage, load),
    outcome = 'ok' as valid,
    phase = 'measured' and outcome != 'cancelled' as measured,
    if(valid, first_token_ns - scheduled_ns, null) as ttft_ns,
    if(valid and output_tokens - unstreamed_tokens >= 2,
       round((last_token_ns - coalesce(timed_from_ns, first_token_ns)) / (output_tokens - unstreamed_tokens - 1))::bigint, null) as tpot_ns,
    if(valid, end_ns - scheduled_ns, null) as e2e_ns,
    if(valid, list_max(chunk_gaps_us)::bigint * 1000, null) as stall_ns
from requests r
join counted t using (cell, trial);
