-- A row is an eligible cell, with the copies of it and the money that a demand takes.
-- `demand` has a row for each workload and hour: the `share` of it that the file covers, its `rate` and that of its `burst`.
-- The headroom takes the place of the run's utilization, so prices and capacities are read as they are, and not from a cost.
offers as (
    select d.git_commit, d.run_id, cell, d.workload, c.position, d.chosen, d.confirmed, d.simulated, d.currency, headroom_asked,
        coalesce(k.doubtful, false) as doubtful, coalesce(c.measured_as, cell) as measurement,
        coalesce(m.pricing = 'per_token', false) as by_token, if(by_token, d.cost_per_request, null) as per_request, m.price_per_hour,
        d.requests_per_hour as capacity, 3600 * nullif(k.requests_per_s_low, 0) as capacity_low, 3600 * nullif(k.requests_per_s_high, 0) as capacity_high,
        capacity / nullif(3600 * k.requests_per_s_at_load, 0) - 1 as headroom_needed
    from decision d
    -- Runs of method 1 were stored without these columns.
    join (from cells union all by name select null::varchar as measured_as where false) c using (cell)
    left join (from capacity union all by name select null::boolean as doubtful, null::double as requests_per_s_at_load where false) k using (cell)
    left join costs m using (cell)
    cross join asked
    where d.eligible and d.workload in (select workload from demand)
),
rentals as (
    select workload, first(cell order by doubtful, per_request, position) as token_cell, first(per_request order by doubtful, per_request) as token_cost
    from offers where per_request is not null group by workload
),
-- An hour that fills its copies exactly takes no more for a rounding error.
hours as (
    select cell, share, rate, burst, capacity, price_per_hour, token_cost, rate * (1 + headroom_asked) as sized,
        if(by_token or capacity is null, null, greatest(1, ceil(sized / capacity - 1e-9))) as copies,
        if(by_token or capacity_high is null, null, greatest(1, ceil(sized / capacity_high - 1e-9))) as fewest,
        if(by_token or capacity_low is null, null, greatest(1, ceil(sized / capacity_low - 1e-9))) as most
    from offers join demand using (workload) left join rentals using (workload)
),
sums as (
    select cell, fsum(share) as span, fsum(share * rate) as requests, max(copies)::bigint as replicas_peak, fsum(share * copies) as replica_hours,
        max(fewest) as fewest_peak, fsum(share * fewest) as fewest_hours, max(most) as most_peak, fsum(share * most) as most_hours,
        count(*) filter (burst / capacity - 1e-9 > copies) as hours_overrun,
        fsum(share * (rate * token_cost < copies * price_per_hour * (1 - 1e-9))::int) as token_cheaper_hours
    from hours group by cell
),
bills as (
    select *, requests * per_request as rent, requests / (replica_hours * capacity) as utilization,
        coalesce(rent, price_per_hour * replicas_peak * span) as cost_fixed,
        coalesce(rent, price_per_hour * fewest_peak * span) as cost_fixed_low,
        coalesce(rent, price_per_hour * most_peak * span) as cost_fixed_high,
        coalesce(rent, price_per_hour * replica_hours) as cost_scaled,
        coalesce(rent, price_per_hour * fewest_hours) as cost_scaled_low,
        coalesce(rent, price_per_hour * most_hours) as cost_scaled_high,
        -- As in the decision, a cell whose repeats confirmed no load contends only if no confirmed one can.
        cost_scaled is not null and not (doubtful and bool_or(confirmed and cost_scaled is not null) over (partition by workload)) as contends
    from offers join sums using (cell)
),
-- Of equal bills the run's choice wins, and then the most capacity.
ranks as (
    select *,
        contends and 1 = row_number() over (partition by workload order by contends desc, round(cost_fixed, 9), chosen desc, capacity desc, position) as cheapest_fixed,
        contends and 1 = row_number() over (partition by workload order by contends desc, round(cost_scaled, 9), chosen desc, capacity desc, position) as cheapest_scaled
    from bills
),
-- Copy n pays for itself from n times `even` requests an hour, and is started above n - 1 times `filled`.
-- So tokens are cheaper below `even`, and again after each step while n × even > (n - 1) × filled, which may be for ever.
break_evens as (
    select cell, token_cell, if(price_per_hour = 0, 0, price_per_hour / nullif(token_cost, 0)) as even, capacity / (1 + headroom_asked) as filled,
        if(even < filled * (1 - 1e-9), even, null) as token_cheaper_below,
        token_cheaper_below * (ceil(filled / (filled - token_cheaper_below) - 1e-9) - 1) as token_cheaper_up_to
    from offers join rentals using (workload)
    where price_per_hour is not null and capacity is not null
),
fleet as (
    select r.*, token_cell, token_cheaper_below, token_cheaper_up_to,
        -- No capacity brings a bill below that of one copy. Two prices by the hour for one measurement differ exactly.
        r.contends and not r.cheapest_fixed and (r.measurement != f.measurement or r.by_token != f.by_token)
            and coalesce(coalesce(r.cost_fixed_low, r.price_per_hour * r.span) <= f.cost_fixed_high, true) as overlaps_fixed,
        r.contends and not r.cheapest_scaled and (r.measurement != s.measurement or r.by_token != s.by_token)
            and coalesce(coalesce(r.cost_scaled_low, r.price_per_hour * r.span) <= s.cost_scaled_high, true) as overlaps_scaled
    from ranks r
    left join ranks f on f.workload = r.workload and f.cheapest_fixed
    left join ranks s on s.workload = r.workload and s.cheapest_scaled
    left join break_evens b on b.cell = r.cell
)
