-- needs: cells(cell, position)
-- needs: deployment_caveats(rank, cell, kind, qualifies, text)
-- needs: fidelity_caveats(rank, cell, kind, qualifies, text)
-- needs: left_out_caveats(rank, cell, kind, qualifies, text)
-- needs: moot_caveats(cell, kind)
-- needs: output_caveats(rank, cell, kind, qualifies, text)
-- needs: race_caveats(rank, cell, kind, qualifies, text)
-- needs: reply_caveats(rank, cell, kind, qualifies, text)
-- needs: reuse_caveats(rank, cell, kind, qualifies, text)
-- needs: run_caveats(rank, cell, kind, qualifies, text)
-- needs: this(*)
-- needs: timing_caveats(rank, cell, kind, qualifies, text)
-- needs: traffic_caveats(rank, cell, kind, qualifies, text)
-- A row is something that a reader must know beside a figure. A null cell means the whole run.
create table caveats as
select this.*, cell, kind, text, qualifies
from (from run_caveats union all from left_out_caveats union all from timing_caveats union all from traffic_caveats
      union all from deployment_caveats union all from output_caveats union all from fidelity_caveats union all from reply_caveats
      union all from race_caveats union all from reuse_caveats)
    anti join moot_caveats using (cell, kind)
    left join cells using (cell), this
order by rank, kind, position nulls first, text;
