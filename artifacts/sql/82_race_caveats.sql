-- needs: bounds(cell, overturned)
-- needs: decision(cell, feasible_load, eligible, dropped, reopened)
-- needs: raced(cell, set_aside, searched)
-- needs: timing_caveats(cell, kind)
-- Caveats on a race.
create temp view race_caveats(rank, cell, kind, qualifies, text) as
select 1, cell, 'reopened', 'decision',
    'the race set it aside, but no cell now beats its best possible cost, so it may be the cheapest; `assay run --resume` measures it'
from decision where reopened
union all
select 3, cell, 'overturned', 'decision',
    'the race dropped it, but on a fresh launch it served more than its bound, so it was measured in full; launches differ more than the race allows for, and other dropped cells may be cheaper than their bounds'
from bounds where overturned
union all
select 5, cell, 'race_delay', 'decision', 'the load generator was short of CPU in a trial of the race, so it may have been dropped for a throughput that is understated'
from timing_caveats semi join (select cell from decision where dropped) using (cell) where kind = 'client_delay';

-- A row of `moot_caveats` is a kind of caveat that says nothing of a cell that a race set aside: it was meant to miss, and has no figures to qualify.
-- One that was searched and not dropped keeps them if it competes, or if they may say why it has no capacity.
create temp view moot_caveats as
select cell, unnest(['failed', 'nothing_passes', 'highest_passes', 'unconfirmed', 'unproven', 'too_few', 'declared', 'batch_understated',
    'no_power', 'power_gap', 'per_card', 'few_waves', 'few_queries', 'rate_not_offered', 'client_delay', 'client_limited',
    'not_compared']) as kind
from raced join decision using (cell)
where set_aside and (dropped or not searched or not eligible and feasible_load is not null);
