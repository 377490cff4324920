-- needs: declared_cells(cell, workload, api)
-- needs: workloads(workload, requests_per_session, recorded_sessions, best_cached_share)
-- A row of `kinds` is the kind of traffic that a cell is given. Requests for embeddings have no output, and the load
-- of recorded sessions counts sessions, whose requests come when their pauses and the server let them.
create temp table kinds as
select cell, coalesce(api = 'embeddings', false) as embeds, coalesce(recorded_sessions, false) as of_sessions,
    requests_per_session, best_cached_share
from declared_cells left join workloads using (workload);
