-- needs: this(git_commit, run_id)
-- needs: timed(cell, trial, stage, load, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns, outcome, scheduled_ns)
-- needs: timed(end_ns, input_tokens, output_tokens, cached_tokens, session, ends_session, valid, ttft_ns, tpot_ns, e2e_ns)
-- needs: timed(stall_ns)
-- A row is a whole play of a session or conversation: one that began at its start and came to its end, in any phases of a trial.
-- Its requests may overlap, so each adds to the busy time only what it lasts beyond all that began before it.
create table sessions as
with spans as (
    select cell, trial, stage, load, session, ends_session, valid, input_tokens, cached_tokens, output_tokens, scheduled_ns, end_ns,
        valid and not coalesce(ttft_ns > ttft_limit_ns or tpot_ns > tpot_limit_ns or e2e_ns > e2e_limit_ns or stall_ns > stall_limit_ns, false) as inside,
        greatest(0, end_ns - greatest(scheduled_ns, max(end_ns) over earlier)) as added_ns
    from timed
    where session is not null and outcome != 'cancelled'
    window earlier as (partition by cell, trial, session order by scheduled_ns, end_ns rows between unbounded preceding and 1 preceding)
)
select this.*, cell, trial, stage, load, session, count(*) as requests, how_many(valid) as valid_requests,
    sum(added_ns) / 1e9 as busy_s, (max(end_ns) - min(scheduled_ns)) / 1e9 as whole_s,
    sum(input_tokens)::bigint as input_tokens, sum(cached_tokens)::bigint as cached_tokens, sum(output_tokens)::bigint as output_tokens,
    bool_and(inside) as met_slo
from spans, this
group by git_commit, run_id, cell, trial, stage, load, session
having bool_or(ends_session)
order by cell, trial, session;
