-- These stand in for a run's own tables, so that the SQL of `assay compare` judges every row of `held`: a run and an earlier one.
-- Each such row gives its two runs names of their own. So the tests that are corrected together are those of
-- one comparison of two runs, and include the cells that were not asked for.
create temp table sides as
select later as side, run_id from held union all select earlier, baseline_run_id from held;

create temp macro by_side(name) as table select side as run_id, t.* exclude (run_id) from query_table(name) t join sides using (run_id);

create temp table pairs as
select null::varchar as git_commit, later as run_id, a.cell, earlier as baseline_run_id, a.cell as baseline, a.seed = b.seed as paired, b.margin,
    a.per_hour / positive(b.per_hour) as price_ratio
from held h
join judged_series a on a.run_id = h.run_id
join judged_series b on (b.run_id, b.cell) = (h.baseline_run_id, a.cell) and b.terms = a.terms;

create temp view declared_cells as from by_side('past_declared_cells');
create temp view points as from by_side('past_points') where not getvariable('by_ranges');
create temp view repeats as from by_side('past_repeats');
create temp view quality as from by_side('past_quality');
create temp view answers as from by_side('past_answers');

-- A metric that has no repeats of its own is judged as a cost is, and a rate as the cost that it gives at one price.
create temp table decision as
select run_id, cell, lost, value as feasible_load, testable and low + high is null as skipped,
    if(getvariable('is_rate'), 1 / positive(value), value) as cost_per_request,
    if(getvariable('is_rate'), 1 / positive(high), low) as cost_per_request_low,
    if(getvariable('is_rate'), 1 / positive(low), high) as cost_per_request_high
from by_side('judged_series') where getvariable('by_ranges');

create temp view capacity as select run_id, cell, null::double as load from decision where lost;
