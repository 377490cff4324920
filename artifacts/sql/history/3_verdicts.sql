-- A row of `verdicts` is a cell in a run, held against itself in an earlier one.
-- A cost is also judged as it would be at the earlier price by the hour, which tells a change of price from one of speed.
create temp view verdicts as
select h.run_id, h.baseline_run_id, c.cell, c.verdict,
    coalesce(judged(ratio / price_ratio, low / price_ratio, high / price_ratio, p.margin, -1) in ('better', 'worse'), false) as steps_at_one_price,
    coalesce(abs(ln(positive(ratio / price_ratio))) > abs(ln(positive(price_ratio))), false) as mostly_speed
from judgements c
join pairs p using (run_id, cell)
join held h on h.later = c.run_id;
