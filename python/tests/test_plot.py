"""The plots' marks are held against the tables, and against arithmetic."""

import io
import json
import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import EXPERIMENT, Work
from matplotlib import pyplot
from matplotlib.axes import Axes

import assay


@pytest.fixture(autouse=True)
def no_window() -> Iterator[None]:
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def marks(ax: Axes, marker: str) -> list[Any]:
    lines = (line.get_xydata() for line in ax.lines if line.get_marker() == marker)
    return [xy for line in lines for xy in line.tolist()]  # type: ignore[union-attr]


def line(ax: Axes, label: str) -> Any:
    (found,) = (line for line in ax.lines if str(line.get_label()).startswith(label))
    return found.get_xydata()


def pretend(source: assay.Run | assay.Store, table: str, columns: str) -> None:
    """Gives a table other figures, which no timed run could be relied on to have."""
    source.table(table)
    with source._querying() as db:
        changed = f"select * replace ({columns}) from {table}"
        db.connection.execute(f"create temp table {table} as {changed}")


def test_cost_has_each_cell_and_its_range(work: Work) -> None:
    run = assay.open_run(work.ids["ef60dca sealed"], work.store)
    ax, rows = assay.plot.cost(run), run.table("decision").to_dicts()
    assert [t.get_text() for t in ax.get_yticklabels()] == ["fast (chosen)", "slow"]
    assert marks(ax, "o") == [
        [1000 * r["cost_per_request"], y] for y, r in enumerate(rows)
    ]
    (low, _), (high, _) = ax.collections[0].get_segments()[0]  # type: ignore[attr-defined]
    assert low == 1000 * rows[0]["cost_per_request_low"]
    assert high == 1000 * rows[0]["cost_per_request_high"]


def test_cost_says_why_a_cell_has_none(work: Work) -> None:
    ax = assay.plot.cost(assay.open_run(work.ids["ef60dca partial"], work.store))
    assert ax.texts[1].get_text().startswith("error: ")
    assert "the run is partial" in ax.get_title("left")


def test_the_frontier_has_the_decisions_costs(work: Work) -> None:
    run = assay.open_run(work.ids["twins"], work.store)
    ax, rows = assay.plot.frontier(run), run.table("tidy").to_dicts()
    for star, row in zip(marks(ax, "*"), rows, strict=True):
        at_load = [row["e2e_at_capacity_ms"], 1000 * row["cost_per_request_at_load"]]
        assert star == pytest.approx(at_load)
    assert line(ax, "dear")[:, 1] == pytest.approx(9 * line(ax, "cheap")[:, 1])
    assert set(line(ax, "frontier")[:, 1]) <= set(line(ax, "cheap")[:, 1])
    assert line(ax, "frontier")[-1, 1] == min(line(ax, "cheap")[:, 1])


@pytest.mark.parametrize(
    ("spoilt", "terms"),
    [
        ("if(load = 4, 101, 99) as ttft_at_slo_ms", ("tidy", "100 as slo_ttft_ms")),
        (
            "if(load = 4, 0.1, 0.3) as memory_headroom",
            ("experiment", "0.2 as required_memory_headroom"),
        ),
    ],
)
def test_the_frontier_has_no_load_that_misses_something_else(
    work: Work, spoilt: str, terms: tuple[str, str]
) -> None:
    run = assay.open_run(work.ids["twins"], work.store)
    figures = "10 * load as e2e_at_slo_ms, load as requests_per_s"
    pretend(run, "points", f"{figures}, {spoilt}")
    # An hour costs 1, and half of it is used.
    at_2, at_4 = ([10 * load, 1000 / (1800 * load)] for load in (2, 4))
    assert line(assay.plot.frontier(run), "frontier").tolist() == [at_2, at_4]
    pretend(run, *terms)
    assert line(assay.plot.frontier(run), "frontier").tolist() == [at_2]


def test_many_cells_in_two_workloads(work: Work, tmp_path: Path) -> None:
    # The 15 cells of a workload share one measurement. `api` is the dearest.
    (tmp_path / "wide.cue").write_text(
        EXPERIMENT
        + "".join(
            f"matrix: hardware: h{n}: price: perHour: {n}\n" for n in range(10, 22)
        )
        + "matrix: workload: long: {synthetic: {input: 16, output: 8}, load: 2, "
        + 'sweep: [3], slo: e2e: "30m"}'
    )
    wide = Work(tmp_path)
    wide.assay("run", "wide.cue", "--only", "sweep")
    store = assay.open_store(wide.store)
    (run,) = store.runs
    assert len(run.table("tidy").to_dicts()) == 30
    with pytest.raises(assay.AssayError, match="pass workload= one of 'long', 'w'"):
        assay.plot.cost(run)

    costs = [x for x, _ in marks(assay.plot.cost(run, workload="long"), "o")]
    prices = [1, 9, *range(10, 22)]
    assert len(costs) == 15
    assert costs[:14] == pytest.approx([price * costs[0] for price in prices])

    ax = assay.plot.latency(run, against="load", workload="long")
    assert [load for load, _ in marks(ax, "o")] == [3] * 10
    assert "30m" in ax.get_title("left") and "10 of 15 cells" in ax.get_title("left")
    ax = assay.plot.history(store, workload="long")
    assert [y for _, y in marks(ax, "o")] == costs[:10]
    assert ax.get_yscale() == "log"

    # The frontier is that of all cells, though the cheapest is not shown.
    ax = assay.plot.frontier(run, workload="long", cells=["h21"])
    assert 21 * line(ax, "frontier")[0, 1] == pytest.approx(line(ax, "h21")[0, 1])


def test_latency_of_a_real_server_is_not_marked(work: Work) -> None:
    # Each imported request took a second, a quarter of it to the first token.
    run = assay.open_run(work.ids["ef60dca imported"], work.store)
    ax = assay.plot.latency(run, against="load")
    assert marks(ax, "o") == [[1, 1000]] and line(ax, "SLO")[0, 1] == 2000
    assert marks(assay.plot.latency(run, metric="ttft"), "o") == [[1, 250]]
    assert "simulated" not in ax.get_title("left") and not ax.texts


def test_history_has_the_runs_that_stand_for_their_commits(work: Work) -> None:
    store = assay.open_store(work.store)
    with pytest.raises(assay.AssayError, match="pass experiment= one of .*'tiny'"):
        assay.plot.history(store)
    # At the first commit `extended` stands for `twins`.
    ax = assay.plot.history(store, experiment="tiny", cells=["a/cheap"])
    flags = "tiny", "--cells", "a/cheap", "--format", "json"
    theirs = {
        r["run_id"]: r["value"] for r in json.loads(work.assay("history", *flags))
    }
    want = [1000 * theirs[work.ids[kind]] for kind in ("extended", "reused")]
    assert line(ax, "a/cheap")[:, 1] == pytest.approx(want)
    commits = [work.run_folder(kind).parent.name[:7] for kind in ("twins", "reused")]
    assert {t.get_text()[:7] for t in ax.get_xticklabels()} == set(commits)


def test_history_places_a_commit_that_was_measured_late(
    work: Work, tmp_path: Path
) -> None:
    def commits(location: Path) -> tuple[list[str], str]:
        store = assay.open_store(location)
        pretend(
            store, "tidy", "timestamp '2020-01-01' + (now() - started_at) as started_at"
        )
        ax = assay.plot.history(store, experiment="tiny")
        labels = sorted(ax.get_xticklabels(), key=lambda label: label.get_position())
        return [label.get_text()[:7] for label in labels], ax.get_xlabel()

    old, new = (work.run_folder(kind).parent.name[:7] for kind in ("twins", "reused"))
    assert commits(work.store) == ([old, new], "runs, in the order of their commits")
    order, said = commits(shutil.copytree(work.store, tmp_path / "store"))
    assert order == [new, old] and "unknown to git, placed as measured: 2" in said


def test_history_shows_a_run_that_lost_every_capacity(work: Work) -> None:
    store, last = assay.open_store(work.store), f"run_id = '{work.ids['reused']}'"
    pretend(store, "capacity", f"if({last}, null, load) as load")
    pretend(store, "tidy", f"if({last}, null, cost_per_request) as cost_per_request")
    ax = assay.plot.history(store, experiment="tiny", cells=["a/cheap"])
    assert math.isnan(line(ax, "a/cheap")[1, 1])
    assert [x for x, _ in marks(ax, "x")] == [1]


def test_history_leaves_out_other_terms(work: Work) -> None:
    store, last = assay.open_store(work.store), f"run_id = '{work.ids['reused']}'"
    pretend(store, "declared_cells", f"if({last}, 1000, think_ns) as think_ns")
    ax = assay.plot.history(store, experiment="tiny", cells=["a/cheap"])
    assert len(line(ax, "a/cheap")) == 1 and "terms left out: 1" in ax.get_xlabel()


@pytest.mark.parametrize("name", assay.plot.__all__)
def test_simulated_figures_are_marked(work: Work, name: str) -> None:
    draw: Callable[..., Axes] = getattr(assay.plot, name)
    if name == "history":
        ax = draw(assay.open_store(work.store), experiment="tiny")
    else:
        ax = draw(assay.open_run(work.ids["reused"], work.store))
    assert "(simulated)" in ax.get_title("left")
    assert "SIMULATED" in [text.get_text() for text in ax.texts]
    pyplot.savefig(io.BytesIO())


def test_a_run_with_no_sweep_is_refused(work: Work) -> None:
    run = assay.open_run(work.ids["ef60dca scored"], work.store)
    with pytest.raises(assay.AssayError, match="lacks a sweep"):
        assay.plot.latency(run)
