-- needs: latencies(point, trial, measured, valid, ttft_ns, tpot_ns, e2e_ns, stall_ns, credit_inside)
-- needs: windows(point, trial, repeated, percentile, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns)
-- A row of `percentiles` is a point (its trial is null) or one trial of it, with a summary of each latency.
-- A point that was not repeated has only its own row, which serves for its trial too.

-- With a decimal fraction, quantile_disc is the nearest rank. It needs no sort, but takes only constants.
create temp macro spread(ns) as {n: count(ns), total: sum(ns), marks: quantile_disc(ns, [0.50, 0.90, 0.95, 0.99])};

create temp macro spreads(of_trials) as table
select point, if(of_trials, trial, null) as trial,
    spread(ttft_ns) as ttft, spread(tpot_ns) as tpot, spread(e2e_ns) as e2e, spread(stall_ns) as stall
from latencies
where not of_trials or point in (select point from windows where repeated)
group by all;

-- Each of these holds every latency in memory while it runs, so they take turns.
create temp table point_spreads as from spreads(false);
create temp table trial_spreads as from spreads(true);

-- The SLO's percentile counts failures as infinitely slow, so it is at or above the nearest mark under it.
-- Only the requests above that mark are sorted, slowest first.
create temp table marked as
select s.*, percentile, ttft_limit_ns, tpot_limit_ns, e2e_limit_ns, stall_limit_ns,
    case when percentile >= 99 then 4 when percentile >= 95 then 3 when percentile >= 90 then 2 when percentile >= 50 then 1 end as mark,
    ttft.marks[mark] as ttft_mark, tpot.marks[mark] as tpot_mark, e2e.marks[mark] as e2e_mark, stall.marks[mark] as stall_mark
from (from point_spreads union all from trial_spreads) s
join windows w on w.point = s.point and w.trial is null;

create temp macro tail(ns, mark) as list_reverse_sort(list(ns) filter (coalesce(ns > mark, ns is not null)));
create temp macro from_slowest(place, tail, mark) as if(place >= 1, coalesce(tail[place], mark), null);

create temp macro summary(spread, tail, mark, failures, percentile) as {
    n: spread.n, mean: spread.total / spread.n / 1e6,
    p50: spread.marks[1] / 1e6, p90: spread.marks[2] / 1e6, p95: spread.marks[3] / 1e6, p99: spread.marks[4] / 1e6,
    slo: from_slowest(spread.n + 1 - nearest_rank(spread.n + failures, percentile), tail, mark) / 1e6};

create temp table percentiles as
with members as (
    select m.*, w.trial::integer as member from marked m join windows w on w.point = m.point and w.trial = coalesce(m.trial, w.trial)
),
tails as (
    select m.point, m.trial, how_many(measured and not valid) as failures, sum(credit_inside) / 1e9 as credited_inside,
        how_many(ttft_ns <= ttft_limit_ns) as ttft_inside, how_many(tpot_ns <= tpot_limit_ns) as tpot_inside,
        how_many(e2e_ns <= e2e_limit_ns) as e2e_inside, how_many(stall_ns <= stall_limit_ns) as stall_inside,
        tail(ttft_ns, ttft_mark) as ttft_tail, tail(tpot_ns, tpot_mark) as tpot_tail,
        tail(e2e_ns, e2e_mark) as e2e_tail, tail(stall_ns, stall_mark) as stall_tail
    from latencies l join members m on m.point = l.point and m.member = l.trial
    group by m.point, m.trial
)
select t.point, t.trial, coalesce(credited_inside, 0) as credited_inside, ttft_inside, tpot_inside, e2e_inside, stall_inside,
    summary(ttft, ttft_tail, ttft_mark, failures, percentile) as ttft, summary(tpot, tpot_tail, tpot_mark, failures, percentile) as tpot,
    summary(e2e, e2e_tail, e2e_mark, failures, percentile) as e2e, summary(stall, stall_tail, stall_mark, failures, percentile) as stall
from tails t join marked m on m.point = t.point and m.trial is not distinct from t.trial;
