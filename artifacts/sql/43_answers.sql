-- needs: scored(cell, stage, eval, item, valid, score, output_tokens, e2e_ns)
-- needs: this(*)
-- A row is one item of a quality set as one cell answered it. A failed request scores 0; null means not scored yet.
create table answers as
select this.*, cell, eval, item, valid, score, output_tokens, e2e_ns / 1e6 as e2e_ms
from scored, this
where stage = 'quality'
order by cell, eval, item;
