"""The costs that `assay history` would plot, by the rules of docs/history.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._commits import Family
from ._format import NO_COMMIT
from ._git import parents
from ._store import Store

Row = dict[str, Any]

# The terms are those of `circumstances` in sql/history/1_figures.sql.
_COSTS = """
    select t.*, k.cell is not null and k.load is null as lost,
        (w.content, d.scenario, d.arrivals, d.prefix, d.gap_cv, d.think_ns, d.batch,
            d.everyday_load, d.slo, t.simulated, t.currency, t.utilization,
            if(d.scenario = 'server', t.method, greatest(t.method, 2))
        )::varchar as terms
    from tidy t
    join declared_cells d using (run_id, cell)
    left join capacity k using (run_id, cell)
    left join workloads w on (w.run_id, w.workload) = (t.run_id, t.workload)
    where t.experiment = ? and (t.cost_per_request is not null or lost)
    order by t.started_at, t.run_id, t.chosen desc, t.eligible desc,
        t.cost_per_request, t.cell
"""


@dataclass
class History:
    # Rows of `tidy` that stand for their commits, in the order of those. Each also has
    # its `terms`, and is `lost` if its cell was swept and held the SLO at no load.
    rows: list[Row]
    # The commits that no repository has, which are in the order of measuring.
    unplaced: set[str]


def costs(store: Store, experiment: str) -> History:
    rows = store.sql(_COSTS, [experiment]).to_dicts()
    # A run of a few cells stands for its commit in those alone.
    runs_of: dict[str, list[str]] = {}
    for row in rows:
        runs_of.setdefault(row["cell"], []).append(row["run_id"])
    family = Family(store._bags)
    standing = {cell: family.in_history(ids) for cell, ids in runs_of.items()}
    rows = [row for row in rows if row["run_id"] in standing[row["cell"]]]

    commits = {row["git_commit"] for row in rows} - {NO_COMMIT}
    graph = parents(sorted(commits), store._files)
    order = _after_ancestors([_place(row) for row in rows], graph)
    rows.sort(key=lambda row: order[_place(row)])
    return History(rows, commits - graph.keys())


def _place(row: Row) -> str:
    """Runs with no commit have nothing else in common, so each has its own."""
    return str(row["run_id" if row["git_commit"] == NO_COMMIT else "git_commit"])


def _after_ancestors(
    commits: Sequence[str], graph: Mapping[str, list[str]]
) -> dict[str, int]:
    """Numbers each commit after its ancestors, and otherwise in the order given."""
    order: dict[str, int] = {}
    pending = list(reversed(commits))
    while pending:
        if earlier := [p for p in graph.get(pending[-1], []) if p not in order]:
            pending.append(earlier[0])
        else:
            order.setdefault(pending.pop(), len(order))
    return order
