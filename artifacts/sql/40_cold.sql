-- needs: this(*)
-- needs: timed(cell, stage, variant, ready_ns, valid, measured, ttft_ns, e2e_ns)
-- A row is a cell's first requests of one kind: after a start, or after idleness.
create table cold as
select this.*, cell, variant as kind, count(*) as samples, count(*) filter (valid) as valid_samples,
    percentile_agg(ready_ns, 50) / 1e6 as ready_p50_ms, max(ready_ns) / 1e6 as ready_max_ms,
    percentile_agg(ttft_ns, 50) / 1e6 as ttft_p50_ms, max(ttft_ns) / 1e6 as ttft_max_ms,
    percentile_agg(e2e_ns, 50) / 1e6 as e2e_p50_ms, max(e2e_ns) / 1e6 as e2e_max_ms
from timed, this
where stage = 'cold' and measured
group by all
order by cell, kind desc;
