-- needs: capacity(cell, stage, load)
-- needs: declared_cells(cell, made_up_text)
-- needs: facts(cell, fact)
-- needs: kinds(cell, embeds, of_sessions, requests_per_session, best_cached_share)
-- needs: points(cell, stage, load, scenario, window_s, requests, input_tokens_mean, cached_share)
-- needs: readings(cell, metric, rise)
-- needs: timed(cell, trial, stage, load, window_start_ns, window_end_ns, end_ns, session, measured)
-- Caveats on whether the server met the traffic that the workload stands for: its rate, its shared prefixes and its text.
create temp table traffic_caveats(rank, cell, kind, qualifies, text) as
-- A cell is read at its capacity, or else at its everyday load.
with read_at as (
    select cell, p.stage, p.load, p.stage = k.stage and p.load = k.load as at_capacity, p.scenario, p.requests / p.window_s as arrived_per_s, cached_share, input_tokens_mean
    from points p left join capacity k using (cell)
    where at_capacity or p.stage in ('noise', 'warm')
    qualify 1 = row_number() over (partition by cell order by at_capacity desc nulls last, p.stage, p.load)
),
figures as (select *, load * coalesce(requests_per_session, 1) as offered_per_s from read_at join kinds using (cell)),
-- A counted trial of a closed loop lasts until its last session ends, and the sessions that end last are each a stream's last.
last_plays as (
    select cell, load, trial, max(end_ns) - window_start_ns as held_ns, window_end_ns - window_start_ns as window_ns
    from timed semi join (from figures where of_sessions and at_capacity and scenario != 'server') using (cell, stage, load)
    where measured and session is not null
    group by cell, load, trial, session, window_start_ns, window_end_ns
    qualify row_number() over (partition by cell, trial order by max(end_ns) desc) <= load
),
drained as (
    select cell, load, sum(held_ns) as held_ns, window_ns from last_plays group by cell, load, trial, window_ns having max(held_ns) = window_ns
)
select 6, cell, 'few_waves', 'capacity',
    printf('at a load of %s the streams had a session for only %s of the window, and then waited for the longest to end, so throughput is understated; '
        || 'raise trial.requests', said(load), percent(sum(held_ns) / sum(window_ns) / load))
from drained group by cell, load having sum(held_ns) / sum(window_ns) / load < 0.9
union all
select 5, cell, 'session_rate', 'capacity',
    printf('at %s sessions/s the windows held %.3g requests a second, where whole sessions come to %.3g; the cost rests on the first, so lengthen the trial',
        said(load), arrived_per_s, offered_per_s)
from figures where of_sessions and at_capacity and scenario = 'server' and arrived_per_s / offered_per_s not between 0.8 and 1.25
union all
-- A cache holds whole pages, usually of 16 tokens, so a short prompt loses a large share to that alone.
select 5, cell, 'cache_below_best', 'workload',
    printf('at a load of %s the server read %s of the input from its cache, where the workload allows %s: '
        || 'the cache is off or too small for that load, or a router keeps no affinity (see sessionHeader)', said(load), percent(cached_share), percent(best_cached_share))
from figures where cached_share < best_cached_share - greatest(0.1, 16 / positive(input_tokens_mean))
union all
-- The work is in the input that is not cached, so near a share of 1 a small gap is a large one.
select 5, cell, 'cache_above_best', 'workload',
    printf('at a load of %s the server read %s of the input from its cache, where the workload allows only %s, so the cost errs low: '
        || 'the windows held too few fresh prompts, or the server caches text of its own', said(load), percent(cached_share), percent(best_cached_share))
from figures where cached_share > best_cached_share + least(0.1, greatest(0.02, (1 - best_cached_share) / 2))
union all
select 3, cell, 'made_up_text', 'all',
    'the server decodes speculatively, and its drafts fare otherwise on random words than on real text; give workload.text or real prompts'
from declared_cells join kinds using (cell)
where made_up_text and not embeds
    and (cell in (select cell from facts where fact = 'speculation') or cell in (select cell from readings where metric = 'drafted_tokens' and rise > 0));
