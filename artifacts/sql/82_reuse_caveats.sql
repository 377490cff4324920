-- needs: cells(cell, hardware, reused_from, measured_as)
-- needs: reuse_checks(drift)
-- Caveats on measurements that are not a cell's own, or not this run's.
create temp view reuse_caveats(rank, cell, kind, qualifies, text) as
select 3, cell, 'reused', 'all', 'reused from run ' || reused_from || ', and so not measured in the same blocks as the cells of other runs: '
    || if(exists (from reuse_checks where drift is null),
        'one reused cell was tried again and held, but a drift inside its noise, or of another server, is in no range',
        'no reused cell could be tried again, so drift since then is in no range')
from cells where reused_from is not null
union all
select 6, t.cell, 'shared', 'cost', 'it shares one measurement with the same cell on the hardware ' || m.hardware || ', from which it differs only in price'
from cells t join cells m on m.cell = t.measured_as;
