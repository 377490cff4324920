-- A row is a hardware whose price by the hour may decide a workload's contest, with the prices at which it most likely does.
-- These only say where to look first: what is reported is what the run's own SQL says on either side of a price.
-- It is no part of a run's SQL, and reads the tables of any release.
with decided as (
    from decision union all by name (select null::double as cost_at_choice, null::boolean as dropped, null::boolean as reopened limit 0)
),
field as (
    select d.workload, hardware, cell, chosen, status, per_hour, pricing, margin,
        (eligible or dropped or reopened) and requests_per_hour is not null as may_win,
        headroom > any_value(headroom) filter (chosen) over (partition by d.workload) as roomier,
        if(may_win, coalesce(cost_at_choice, cost_per_request), null) as cost,
        if(may_win, coalesce(cost / nullif(per_hour, 0), 1 / (utilization * requests_per_hour)), null) as hours
    from decided d join cells using (cell) join prices using (cell), (select margin, utilization from experiment)
    window contest as (partition by d.workload)
    qualify bool_or(chosen) over contest and not bool_or(status = 'unfinished') over contest
),
-- Cells of one hardware that differ in price have no one price to move. Each hardware is tried against every cell, so only twenty are.
hardware as (
    select workload, hardware, any_value(per_hour) as per_hour, 1 + any_value(margin) as tie,
        min(hours) as least, min(hours) filter (chosen) as winner, min(hours) filter (roomier) as roomy,
        row_number() over (partition by workload order by bool_or(chosen) desc, min(cost), min(hours), hardware) as place
    from field
    group by workload, hardware
    having bool_or(may_win) and count(distinct coalesce(per_hour, -1)) = 1 and count(*) filter (pricing = 'per_token') = 0
    qualify place <= 20
),
sides as (
    select h.*, any_value(cell) filter (f.chosen) as chosen, min(cost) filter (f.hardware != h.hardware) as other_least,
        min(cost) filter (f.hardware != h.hardware and f.chosen) as other_winner, min(cost) filter (f.hardware != h.hardware and roomier) as other_roomy
    from hardware h join field f using (workload)
    group by all
)
-- A cell with more headroom joins the tie, the winner leaves it, or two cost the same.
select workload, hardware, per_hour, chosen,
    [guess for guess in list_distinct([tie * other_least / roomy, other_roomy / tie / least,
        tie * other_least / winner, other_winner / tie / least, other_least / least]) if guess > 1e-11 and guess < 1e11] as guesses
from sides
order by workload, place
