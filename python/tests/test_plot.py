"""The plots' marks are held against the tables, and against arithmetic."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from conftest import Work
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
    # At the first commit `extended` stands for `twins`. The second doubles the price.
    ax = assay.plot.history(store, experiment="tiny", cells=["a/cheap"])
    first, second = line(ax, "a/cheap")[:, 1]
    assert second == pytest.approx(2 * first)
    commits = [work.run_folder(kind).parent.name[:7] for kind in ("twins", "reused")]
    assert {t.get_text()[:7] for t in ax.get_xticklabels()} == set(commits)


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
