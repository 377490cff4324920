-- needs: declared_cells(cell, cards, interruptible, currency, price_basis, per_hour, per_million_input, per_million_output)
-- needs: declared_cells(purchase, lifetime_years, power_kw, per_kwh, pue, overhead_per_year, per_million_cached_input)
-- A row of `prices` is what a cell's system costs: by the hour, from ownership or as quoted, or else by the token.
create temp table prices as
select cell, currency, per_million_input, per_million_output, cards, interruptible, price_basis,
    coalesce(per_million_input - per_million_cached_input, 0) as cache_discount,
    coalesce(per_hour,
        (purchase / lifetime_years + overhead_per_year) / (365.25 * 24) + coalesce(power_kw * pue * per_kwh, 0)) as per_hour,
    case when declared_cells.per_hour is not null then 'hourly'
         when purchase is not null then 'owned'
         when coalesce(per_million_output, per_million_input) is not null then 'per_token' end as pricing
from declared_cells;
