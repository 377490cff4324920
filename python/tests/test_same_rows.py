"""The package is held against `assay query`, table by table."""

import json
import os
import shutil
import time
import warnings
from collections import Counter
from pathlib import Path

import pytest
from conftest import Work

import assay

pytestmark = pytest.mark.filterwarnings("ignore::assay.AssayWarning")


def assert_same(
    work: Work, ours: assay.Store | assay.Run, *flags: object, store: object = None
) -> None:
    def theirs(*args: str) -> list[dict[str, str]]:
        text = work.assay("query", *args, *flags, "--format", "json", store=store)
        return list(json.loads(text))

    assert ours.tables == [row["table"] for row in theirs()]
    # One query has every row and every column's type, since each call takes a while.
    everything = " union all ".join(
        f"select '{name}' as name, to_json(x)::varchar as row from {name} x union all "
        f"select '{name}', to_json(list(column_name || ' ' || column_type))::varchar "
        f"from (describe {name})"
        for name in ours.tables
    )
    want, got = counted(theirs(everything)), counted(ours.sql(everything).to_dicts())
    assert (got - want, want - got) == ({}, {})
    assert len(want) > 2 * len(ours.tables)


def counted(rows: list[dict[str, str]]) -> Counter[tuple[str, str]]:
    """Two versions of DuckDB may derive a double with other last digits."""
    return Counter(
        (row["name"], str(json.loads(row["row"], parse_float=rounded))) for row in rows
    )


def rounded(number: str) -> str:
    return f"{float(number):.8g}"


def test_a_store(work: Work) -> None:
    with assay.open_store(work.store) as store:
        assert_same(work, store, "--all")
        gone = ("retracted", "interrupted", "queued")
        kept = {id for kind, id in work.ids.items() if not kind.endswith(gone)}
        assert {run.id for run in store.runs} == kept
        assert {row["run_id"] for row in store.table("tidy").to_dicts()} == kept


def test_a_store_without_the_runs_that_measured(work: Work, tmp_path: Path) -> None:
    for kind in "derived", "reused", "ef60dca derived":
        run = work.run_folder(kind)
        shutil.copytree(run, tmp_path / run.relative_to(work.store))
    with assay.open_store(tmp_path) as store:
        assert_same(work, store, "--all", store=tmp_path)
        for kind in "twins", "cold":
            (trials,) = store.sql(
                "select count(*) as n, count(distinct (run_id, cell, trial)) as once "
                "from trials where run_id = ?",
                [work.ids[kind]],
            ).to_dicts()
            assert trials["n"] == trials["once"] > 0


@pytest.mark.parametrize(
    "kind",
    [
        "extended",
        "reused",
        "of retracted",
        "interrupted",
        "ef60dca derived",
        "ef60dca imported",
        "ef60dca interrupted",
    ],
)
def test_a_run(work: Work, kind: str) -> None:
    with assay.open_run(work.ids[kind], work.store) as run:
        assert_same(work, run, "--run", work.ids[kind])


def test_an_archive(work: Work, tmp_path: Path) -> None:
    archive = tmp_path / "run.tar.gz"
    work.assay("export", work.ids["of retracted"], "-o", archive)
    with assay.open_run(archive, tmp_path) as run:
        assert run.status == "retracted"
        assert_same(work, run, "--run", archive, store=tmp_path)


def test_names_mean_the_same_runs(work: Work, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(work.folder)
    commits = [work.run_folder(k).parent.name for k in ("twins", "ef60dca sealed")]
    for name in [
        *("latest", "HEAD", "HEAD~1", commits[0], commits[1][:7]),
        *(work.ids["derived"][-6:], str(work.run_folder("reused"))),
    ]:
        sql = "select run_id from experiment"
        want = work.assay("query", sql, "--run", name, "--format", "csv").split()[1]
        assert assay.open_run(name, work.store).id == want, name


def test_descriptions(work: Work) -> None:
    with assay.open_store(work.store) as store:
        for name in "tidy", "repeats", "requests":
            want = json.loads(work.assay("query", name, "--all", "--format", "json"))
            assert store.describe(name).to_dicts() == want
        for table in store.describe().to_dicts():
            columns = store.describe(table["table"]).to_dicts()
            assert table["a row is"] and all(c["description"] for c in columns), table


def test_an_awkward_path_and_time_zone(
    work: Work, copy: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # As a pattern the first would match the second, and as a partition add a column.
    awkward = copy.rename(copy.with_name('it\'s "a" [st]ore? *é run_id=x'))
    shutil.copytree(awkward, copy.with_name('it\'s "a" sore! é run_id=x'))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Kolkata")
        time.tzset()
        with assay.open_store(awkward) as store:
            assert_same(work, store, "--all", store=awkward)
            run = store.runs[0]
            stored = run.table("runs").to_pandas().started_at[0]
            assert stored.tz_localize("UTC") == run.started_at
    time.tzset()


@pytest.mark.skipif("ASSAY_BUCKET" not in os.environ, reason="needs an S3 server")
def test_a_bucket(work: Work) -> None:
    import s3fs

    url, bucket = os.environ["ASSAY_BUCKET"], s3fs.S3FileSystem()
    kinds = "twins", "extended", "retracted", "ef60dca imported"
    for folder in work.store / "changes", *map(work.run_folder, kinds):
        bucket.put(f"{folder}/", f"{url}/{folder.relative_to(work.store)}/", True)
    bucket.pipe(f"{url}/no-commit/begun/data/raw/experiment/declared.parquet", b"")
    with warnings.catch_warnings():
        warnings.simplefilter("error", assay.AssayWarning)
        store = assay.open_store(url)
    with store:
        assert len(store.runs) == 3
        assert_same(work, store, "--all", store=url)

    retracted = work.run_folder("retracted").relative_to(work.store)
    assert assay.open_run(f"{url}/{retracted}").status == "retracted"
    twins = work.run_folder("twins").relative_to(work.store)
    bucket.pipe(f"{url}/{twins}/data/tables/points.parquet", b"PAR1")
    with pytest.raises(assay.AssayError, match="points.parquet was changed"):
        assay.open_run(work.ids["twins"], url).table("points")
