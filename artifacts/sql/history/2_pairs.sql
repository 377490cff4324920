-- These stand in for a run's own tables, so that the SQL of `assay compare` judges every row of `held`: a run and an earlier one.
-- Each such row gives its two runs names of their own. So the tests that are corrected together are those of
-- one comparison of two runs, and include the cells that were not asked for.
create temp table sides as
select later as side, run_id from held union all select earlier, baseline_run_id from held;

create temp macro by_side(name) as table select side as run_id, t.* exclude (run_id) from query_table(name) t join sides using (run_id);

-- Joined in one step, every run of a cell would first meet every other.
create temp table compared as
select side, cell, terms, seed, margin,
    [per_hour, per_million_input, coalesce(per_million_cached_input, per_million_input), per_million_output] as prices
from judged_series join sides using (run_id);

create temp table pairs as
with wanted as materialized (from held join compared on side = later)
select null::varchar as git_commit, later as run_id, a.cell, earlier as baseline_run_id, a.cell as baseline, a.seed = b.seed as paired, b.margin,
    [if(price[1] = price[2], 1, price[1] / price[2]) for price in list_zip(a.prices, b.prices)] as price_ratios
from wanted a join compared b on (b.side, b.cell, b.terms) = (a.earlier, a.cell, a.terms);

-- The last three columns bear only on two cells of one run.
create temp table declared_cells as
select *, null::varchar as measured_as, null::double as per_hour, null::double as purchase from by_side('past_declared_cells');
create temp table points as from by_side('past_points') where not getvariable('by_ranges');
create temp table repeats as from by_side('past_repeats');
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
