"""The standard plots, drawn with matplotlib.

Each function returns its axes, and draws on `ax` if that is given. A plot shows one
workload, since cells compete only within one, so name it if there are several. A plot
with any simulated figure in it says so, across its face.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from . import _history
from ._errors import AssayError, need
from ._run import Run
from ._store import Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["cost", "frontier", "history", "latency"]

_Metric = Literal["e2e", "ttft", "tpot", "stall"]
_Row = dict[str, Any]

_METRICS: dict[_Metric, str] = {
    "e2e": "end-to-end time",
    "ttft": "time to first token",
    "tpot": "time per output token",
    "stall": "longest stall",
}
# The default colours repeat after ten, and more rows than thirty do not fit a screen.
_MOST_LINES, _MOST_ROWS = 10, 30
_GREY = "0.45"


def cost(
    run: Run,
    *,
    workload: str | None = None,
    cells: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each cell's cost at its capacity, with its range, or why it has none."""
    rows = _decided(run, workload)
    shown, note = _picked(rows, cells, _MOST_ROWS)
    ax = _axes(ax, height=1.6 + 0.36 * len(shown))
    for y, row in enumerate(shown):
        colour = "C2" if row["chosen"] else "C0" if row["eligible"] else _GREY
        value, low, high = _per_thousand(row)
        if low is not None and high is not None:
            ax.hlines(y, low, high, color=colour, linewidth=2)
        if value is None:
            why = textwrap.shorten(row["reason"] or "no cost", 80, placeholder=" …")
            place = ax.get_yaxis_transform()
            ax.text(0.01, y, _plain(why), transform=place, va="center", color=_GREY)
        else:
            face = colour if row["eligible"] else "white"
            ax.plot(value, y, "o", color=colour, markerfacecolor=face)
            beside: _Row = {"textcoords": "offset points", "va": "center"}
            ax.annotate(f"{value:.3g}", (high or value, y), (7, 0), **beside)
    names = _short_names(rows)
    labels = [names[row["cell"]] + _remark(row) for row in shown]
    ax.set_yticks(range(len(shown)), labels)
    ax.set(ylim=(len(shown) - 0.5, -0.5), xlabel=_cost_label(rows[0]))
    ax.set_xlim(0, 1.1 * ax.get_xlim()[1])
    return _finish(ax, "Cost at capacity", shown, note, run.status)


def latency(
    run: Run,
    *,
    against: Literal["throughput", "load"] = "throughput",
    metric: _Metric | None = None,
    workload: str | None = None,
    cells: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Latency at the SLO's percentile over each cell's sweep, and the SLO's limit.

    The metric is by default the first that the SLO limits. A load at which too many
    requests failed for the percentile to be finite has no mark, and breaks the line.
    """
    if against not in ("throughput", "load"):
        raise ValueError(f"against is 'throughput' or 'load', not {against!r}")
    rows = _decided(run, workload)
    metric = _metric(rows[0], metric)
    shown, note = _picked(rows, cells, _MOST_LINES)
    x = "load" if against == "load" else "requests_per_s"
    points, names = _points(run, rows[0]["workload"], metric, x), _short_names(rows)
    ax = _axes(ax)
    for i, row in enumerate(shown):
        _curve(ax, points.get(row["cell"], []), x, "ms", f"C{i}", row, names)
    _limit(ax.axhline, rows[0][f"slo_{metric}_ms"], ax.dataLim.ymax)
    ax.set_xlabel(_load_label(run, rows[0]) if x == "load" else "valid requests/s")
    ax.set_ylabel(_latency_label(rows[0], metric))
    ax.set_xlim(0, 1.03 * ax.get_xlim()[1])
    _logarithmic(ax, "y")
    _legend(ax)
    return _finish(ax, f"Latency against {against}", shown, note, run.status)


def frontier(
    run: Run,
    *,
    metric: _Metric | None = None,
    workload: str | None = None,
    cells: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Cost against latency at every swept load, and the least cost at each latency.

    The frontier is that of all eligible cells, shown or not. It has only the loads that
    miss nothing but the plotted limit, so that moving it would let each be deployed.
    """
    rows = _decided(run, workload)
    metric = _metric(rows[0], metric)
    shown, note = _picked(rows, cells, _MOST_LINES)
    points = _points(run, rows[0]["workload"], metric, "cost")
    names = _short_names(rows)
    ax = _axes(ax)
    for i, row in enumerate(shown):
        _curve(ax, points.get(row["cell"], []), "ms", "cost", f"C{i}", row, names)
    sound = [
        (point["ms"], point["cost"])
        for row in rows
        for point in points.get(row["cell"], [])
        if row["eligible"]
        and point["sound"]
        and None not in (point["ms"], point["cost"])
    ]
    if steps := _undominated(sound):
        ms, costs = zip(*steps)
        style: _Row = {"color": "0.8", "linewidth": 6, "zorder": 1}
        ax.step(ms, costs, where="post", label="frontier of eligible cells", **style)
    _limit(ax.axvline, rows[0][f"slo_{metric}_ms"], ax.dataLim.xmax)
    ax.set(xlabel=_latency_label(rows[0], metric), ylabel=_cost_label(rows[0]))
    _logarithmic(ax, "x")
    _logarithmic(ax, "y")
    _legend(ax)
    return _finish(ax, "Cost against latency", rows, note, run.status)


def history(
    store: Store,
    *,
    experiment: str | None = None,
    workload: str | None = None,
    cells: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each cell's cost and its range from run to run, as `assay history` has them.

    It has the runs that stand for their commits, each commit after its ancestors. It
    leaves out, and counts, the runs whose costs cannot be compared with the last one's.
    A cross at the top is a cell that held the SLO at no load.
    """
    if not isinstance(store, Store):
        raise TypeError("history() draws a store; open one with assay.open_store()")
    experiment = _one("experiment", experiment, (run.experiment for run in store.runs))
    past = _history.costs(store, experiment)
    priced = [row["workload"] for row in past.rows if not row["lost"]]
    if not priced:
        raise AssayError(f"no run of {experiment!r} has a cost to plot")
    workload = _one("workload", workload, priced)
    rows = [row for row in past.rows if row["workload"] == workload]
    lasting = _on_the_last_terms(rows)
    shown, note = _picked(list(lasting.values()), cells, _MOST_LINES)
    alike = [
        row
        for row in rows
        if row["cell"] in lasting and row["terms"] == lasting[row["cell"]]["terms"]
    ]
    runs = {row["run_id"]: row for row in alike}

    ax = _axes(ax)
    names = _short_names(list(lasting.values()))
    place = {id: i for i, id in enumerate(runs)}
    for i, cell in enumerate(row["cell"] for row in shown):
        # Ranges at one place would hide one another.
        shift = 0.2 * (i - (len(shown) - 1) / 2) / len(shown)
        own = {place[r["run_id"]] + shift: r for r in alike if r["cell"] == cell}
        _series(ax, own, f"C{i}", names[cell])
    ticks = range(len(runs) - 1, -1, -math.ceil(len(runs) / 8))
    labels = [_run_label(row) for row in runs.values()]
    ax.set_xticks(ticks, [labels[i] for i in ticks], fontsize="small")
    remarks = ["runs, in the order of their commits"]
    if unplaced := past.unplaced & {row["git_commit"] for row in alike}:
        remarks.append(f"commits unknown to git, placed as measured: {len(unplaced)}")
    if others := len({row["run_id"] for row in rows}) - len(runs):
        remarks.append(f"runs on other terms left out: {others}")
    ax.set(xlim=(-0.5, len(runs) - 0.5), xlabel="\n".join(remarks))
    ax.set_ylabel(_cost_label(rows[-1]))
    # On a linear axis one dear cell would flatten the steps of all the others.
    if 0 < 10 * ax.dataLim.ymin < ax.dataLim.ymax:
        _logarithmic(ax, "y")
    else:
        ax.set_ylim(0, 1.08 * ax.get_ylim()[1])
    _legend(ax)
    return _finish(ax, f"Cost in {experiment}", shown, note)


def _on_the_last_terms(rows: list[_Row]) -> dict[str, _Row]:
    """Each cell's last row, if that is on terms that the last run has. Its cells lead."""
    place = {row["run_id"]: i for i, row in enumerate(rows)}
    last: dict[str, _Row] = {}
    for row in sorted(rows, key=lambda row: -place[row["run_id"]]):
        last.setdefault(row["cell"], row)
    terms = {row["terms"] for row in rows if row["run_id"] == rows[-1]["run_id"]}
    return {cell: row for cell, row in last.items() if row["terms"] in terms}


def _series(ax: Axes, rows: dict[float, _Row], colour: str, name: str) -> None:
    """One cell's costs and their ranges, from its row at each place."""
    values, lows, highs = map(_numbers, zip(*map(_per_thousand, rows.values())))
    ax.plot(list(rows), values, "o-", color=colour, label=name)
    ax.vlines(list(rows), lows, highs, color=colour)
    for (x, row), y in zip(rows.items(), values):
        if row["lost"]:
            ax.plot(x, 0.98, "x", color=colour, transform=ax.get_xaxis_transform())
        elif not row["eligible"]:
            ax.plot(x, y, "o", color=colour, markerfacecolor="white")


def _decided(run: Run, workload: str | None) -> list[_Row]:
    """A workload's rows of `tidy`, the winner first."""
    if not isinstance(run, Run):
        raise TypeError("this draws one run, such as assay.open_run() or store.runs[0]")
    rows = run.table("tidy").to_dicts()
    workload = _one("workload", workload, (row["workload"] for row in rows))
    return [row for row in rows if row["workload"] == workload]


def _points(
    run: Run, workload: str, metric: _Metric, needed: str
) -> dict[str, list[_Row]]:
    """Each cell's swept points, and the one at its capacity, by rising load."""
    recorded = run.table("points").columns
    if f"{metric}_at_slo_ms" not in recorded:
        raise AssayError(f"run {run.id} has not recorded {metric}")
    inside_others = " and ".join(
        f"(slo_{other}_ms is null or p.{other}_at_slo_ms <= slo_{other}_ms)"
        for other in _METRICS
        if other != metric and f"{other}_at_slo_ms" in recorded
    )
    # No table has a cost for each load, so this repeats the one of sql/62_costs.sql.
    rows = run.sql(
        f"""
        select cell, p.load, p.requests_per_s, p.{metric}_at_slo_ms as ms,
            1000 * coalesce(price_per_hour / (3600 * utilization),
                ((per_million_input - coalesce(p.cached_share
                    * (per_million_input - per_million_cached_input), 0))
                    * input_tokens_per_s
                + if(api = 'embeddings', 0, per_million_output * output_tokens_per_s)
            ) / 1e6) / nullif(p.requests_per_s, 0) as cost,
            p.stage in ('sweep', 'import') as swept,
            coalesce(p.stage = k.stage and p.load = k.load, false) as at_capacity,
            coalesce(verdict, '') not in ('failed', 'too_few')
                and not backlog_growing and {inside_others}
                and (required_memory_headroom is null
                    or p.memory_headroom >= required_memory_headroom) as sound
        from points p
        cross join (select required_memory_headroom from experiment)
        join tidy using (cell)
        join (select cell, api from declared_cells) using (cell)
        left join capacity k using (cell)
        where workload = $workload and (swept or at_capacity)
        order by p.load, p.stage
        """,
        {"workload": workload},
    ).to_dicts()
    if not any(row["ms"] is not None and row[needed] is not None for row in rows):
        lacks = "a price, or " if needed == "cost" else ""
        raise AssayError(
            f"run {run.id} has nothing to plot: it lacks {lacks}a sweep with {metric}"
        )
    by_cell: dict[str, list[_Row]] = {}
    for row in rows:
        by_cell.setdefault(row["cell"], []).append(row)
    return by_cell


def _undominated(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    kept: list[tuple[float, float]] = []
    for ms, price in sorted(points):
        if not kept or price < kept[-1][1]:
            kept.append((ms, price))
    return kept


def _one(what: str, given: str | None, among: Iterable[str]) -> str:
    names = list(dict.fromkeys(among))
    if given in names or (given is None and len(names) == 1):
        return given or names[0]
    raise AssayError(f"pass {what}= one of {', '.join(map(repr, names))}")


def _picked(
    rows: list[_Row], cells: Sequence[str] | None, most: int
) -> tuple[list[_Row], str]:
    """The rows to draw, and what the title says of the others."""
    shown = rows[:most]
    if cells is not None:
        cells = [cells] if isinstance(cells, str) else cells
        short = _short_names(rows)
        known = {name: r for r in rows for name in (short[r["cell"]], r["cell"])}
        if unknown := [cell for cell in cells if cell not in known] or not cells:
            some = ", ".join(map(repr, list(short.values())[:most]))
            raise AssayError(f"cells={unknown or []} is not among the cells: {some}")
        shown = [known[cell] for cell in cells]
    return shown, f"{len(shown)} of {len(rows)} cells" if len(shown) < len(rows) else ""


def _metric(row: _Row, given: _Metric | None) -> _Metric:
    if given is None:
        return next((metric for metric in _METRICS if row[f"slo_{metric}_ms"]), "e2e")
    if given not in _METRICS:
        raise ValueError(f"metric is one of {', '.join(_METRICS)}, not {given!r}")
    return given


def _short_names(rows: list[_Row]) -> dict[str, str]:
    """Names with only the axes that vary."""
    every = ["model", "precision", "serving", "hardware"]
    axes = [axis for axis in every if len({row[axis] for row in rows}) > 1] or every
    return {row["cell"]: _plain("/".join(row[axis] for axis in axes)) for row in rows}


def _remark(row: _Row) -> str:
    said = ["chosen"] if row["chosen"] else []
    if not row["eligible"]:
        said.append("ineligible")
    elif not row["confirmed"]:
        said.append("not confirmed")
    return f" ({', '.join(said)})" if said else ""


def _per_thousand(row: _Row) -> list[float | None]:
    costs = (row[f"cost_per_request{end}"] for end in ("", "_low", "_high"))
    return [None if each is None else 1000 * each for each in costs]


def _numbers(values: Iterable[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _plain(text: str) -> str:
    """Keeps matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def _cost_label(row: _Row) -> str:
    return _plain(f"{row['currency'] or 'cost'} per 1,000 requests")


def _latency_label(row: _Row, metric: _Metric) -> str:
    return f"p{row['slo_percentile']:g} {_METRICS[metric]}, ms"


def _load_label(run: Run, row: _Row) -> str:
    sql = "from workloads where workload = ? and recorded_sessions"
    if run.sql(sql, [row["workload"]]).to_dicts():
        return "sessions started/s" if row["scenario"] == "server" else "sessions"
    units = {"server": "requests/s offered", "multi-stream": "samples a query"}
    return units.get(row["scenario"], "streams")


def _run_label(row: _Row) -> str:
    commit = row["git_commit"]
    name = f"run {row['run_id'][-6:]}" if commit == "no-commit" else commit[:7]
    edited = "+" if row["dirty"] and commit != "no-commit" else ""
    return f"{name}{edited}\n{row['started_at']:%Y-%m-%d}"


def _axes(ax: Axes | None, height: float = 4.8) -> Axes:
    need("assay.plot", "matplotlib")
    from matplotlib import pyplot

    return ax or pyplot.subplots(figsize=(9, height), layout="constrained")[1]


def _curve(
    ax: Axes,
    points: list[_Row],
    x: str,
    y: str,
    colour: str,
    row: _Row,
    names: dict[str, str],
) -> None:
    """A cell's sweep, and a star at its capacity."""
    style: _Row = {"color": colour, "markersize": 4, "marker": "o"}
    if not row["eligible"]:
        style |= {"linestyle": ":", "markerfacecolor": "white"}
    swept = [point for point in points if point["swept"]]
    xs, ys = (_numbers(point[column] for point in swept) for column in (x, y))
    ax.plot(xs, ys, label=names[row["cell"]] + _remark(row), **style)
    for point in points:
        if point["at_capacity"]:
            style |= {"marker": "*", "markersize": 13, "linestyle": "none"}
            ax.plot(*_numbers([point[x], point[y]]), **style)


def _limit(rule: Callable[..., object], limit: float | None, slowest: float) -> None:
    """A limit far above every mark would crush them together. The title has it too."""
    if limit and limit <= 10 * slowest:
        rule(limit, color="black", linestyle="--", linewidth=1, label="SLO")


def _logarithmic(ax: Axes, which: Literal["x", "y"]) -> None:
    from matplotlib import ticker

    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    if high < 10 * low:
        axis.set_major_locator(ticker.MaxNLocator(6))
    else:
        steps = (1, 2, 5) if high < 1000 * low else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())


def _legend(ax: Axes) -> None:
    drawn = [line.get_marker() for line in ax.lines]
    for marker, meaning in ("*", "load to run at"), ("x", "no load held the SLO"):
        if marker in drawn:
            ax.plot([], [], marker, color="black", markersize=9, label=meaning)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def _finish(
    ax: Axes, title: str, rows: list[_Row], note: str, status: str = "complete"
) -> Axes:
    terms = [f"workload {rows[0]['workload']}", rows[0]["slo"], note]
    if status != "complete":
        terms.append(f"the run is {status}")
    if any(row["simulated"] for row in rows):
        title += " (simulated)"
        style: _Row = {"ha": "center", "va": "center", "fontsize": 40, "alpha": 0.1}
        ax.text(0.5, 0.5, "SIMULATED", transform=ax.transAxes, **style)
    ax.set_title(_plain(f"{title}\n{', '.join(filter(None, terms))}"), loc="left")
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
