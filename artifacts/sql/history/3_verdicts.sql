-- A row of `verdicts` is a cell in a run, held against itself in an earlier one.
-- A cost is also judged as it would be at the earlier price, which tells a change of price from one of speed or of tokens.
-- Prices by the token move a cost by something between their own ratios, and are given as much of the change as that allows.
create temp view verdicts as
with repriced as (
    select c.*, p.margin, positive(least(greatest(ratio, list_min(price_ratios)), list_max(price_ratios))) as price_ratio
    from judgements c join pairs p using (run_id, cell)
)
select h.run_id, h.baseline_run_id, c.cell, c.verdict,
    coalesce(judged(ratio / price_ratio, low / price_ratio, high / price_ratio, margin, -1) in ('better', 'worse'), false) as steps_at_one_price,
    coalesce(abs(ln(positive(ratio / price_ratio))) > abs(ln(price_ratio)), false) as mostly_work
from repriced c
join held h on h.later = c.run_id;
