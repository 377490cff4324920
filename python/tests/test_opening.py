"""Damage, wrong names and bad archives never pass in silence, and leave nothing."""

import fcntl
import gc
import io
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest
from conftest import Work, edit_info, rewrite

import assay
from assay import _bag


def flip(path: Path) -> None:
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    rewrite(path, bytes(content))


def requests(run: Path) -> Path:
    return next(run.glob("data/raw/requests/m_*"))


@pytest.fixture
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


DAMAGE: dict[str, Callable[[Path], object]] = {
    "is missing": lambda run: requests(run).unlink(),
    "decision.parquet was changed": lambda r: flip(r / "data/tables/decision.parquet"),
    "was added": lambda run: (run / "data/raw/scores/more.parquet").touch(),
    "manifest-sha256.txt was changed": lambda run: flip(run / "manifest-sha256.txt"),
    "run.json is damaged": lambda run: rewrite(run / "data/run.json", b"[]"),
    "has no data/run.json": lambda run: (run / "data/run.json").unlink(),
    "method is not a whole": lambda run: edit_info(run, method="1/../history"),
    "format 2, and this package reads up to 1": lambda run: edit_info(run, format=2),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_a_damaged_run_is_left_out_whole(work: Work, copy: Path, fault: str) -> None:
    DAMAGE[fault](work.run_folder("twins", copy))
    with pytest.warns(assay.AssayWarning, match=fault) as warned:
        store = assay.open_store(copy)
    assert warned[0].filename == __file__
    assert len(store.left_out) == 1 and "1 left out" in repr(store)
    sql = "select distinct run_id from decision"
    theirs = work.assay("query", sql, "--all", "--format", "csv", store=copy)
    assert store.sql(sql).to_dicts() == [{"run_id": work.ids["derived"]}]
    assert theirs.split() == ["run_id", work.ids["derived"]]


def test_one_damaged_run_is_read_with_a_warning(work: Work, copy: Path) -> None:
    requests(work.run_folder("twins", copy)).unlink()
    with pytest.warns(assay.AssayWarning, match="is missing"):
        run = assay.open_run(work.ids["twins"], copy)
    assert run.status == "damaged" and len(run.table("decision").to_dicts()) == 3


def test_a_large_file_is_hashed_when_it_is_read(
    work: Work, copy: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_bag, "_QUICK_TO_HASH", 0)
    flip(requests(work.run_folder("twins", copy)))
    with pytest.raises(assay.AssayError, match="requests/.* was changed"):
        assay.open_store(copy).table("requests")


def test_no_name_falls_back_on_another_run(work: Work, copy: Path) -> None:
    newest = work.run_folder("derived", copy)
    edit_info(newest, format=2)
    for name in "latest", newest.name, newest.parent.name, newest:
        with pytest.raises(assay.AssayError, match="install a newer one"):
            assay.open_run(name, copy)
    assert assay.open_run(work.ids["twins"], copy).status == "complete"


def test_a_damaged_retraction_still_retracts(work: Work, copy: Path) -> None:
    (copy / "changes").mkdir()
    (copy / "changes/a.json").write_text(f'{{"run_id": "{work.ids["derived"]}", "wh')
    with pytest.warns(assay.AssayWarning, match="not a readable change-log entry"):
        assert [run.id for run in assay.open_store(copy).runs] == [work.ids["twins"]]


def test_retracted_and_unfinished_runs_warn(work: Work) -> None:
    with pytest.warns(assay.AssayWarning, match="derived from run .* it's wrong"):
        assay.open_run(work.run_folder("of retracted"))
    with (work.store / ".locks" / work.ids["interrupted"]).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.warns(assay.AssayWarning, match="not finished"):
            assert assay.open_run(store=work.store).status == "running"


def test_the_default_store_is_the_repositorys(
    copy: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for folder in ".git", "artifacts", "notebooks":
        (tmp_path / folder).mkdir()
    copy.rename(tmp_path / "artifacts/runs")
    monkeypatch.chdir(tmp_path / "notebooks")
    assert len(assay.open_store().runs) == 2


def test_mistakes_say_what_to_do(
    work: Work, copy: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    store = assay.open_store(copy)
    mistakes: dict[str, Callable[[], object]] = {
        "has no finished run": lambda: assay.open_store(copy / "none"),
        "open_run": lambda: assay.open_store(work.run_folder("twins")),
        "name a folder or s3": lambda: assay.open_store("gs://bucket"),
        "is not a run": lambda: assay.open_run(copy),
        "no such run folder or archive": lambda: assay.open_run("no/run.tgz", copy),
        "no run or commit": lambda: assay.open_run("zzzz", copy),
        "ambiguous": lambda: assay.open_run(work.ids["twins"][:3], copy),
        "did you mean 'decision'": lambda: store.table("decisions"),
        r"describe\(\) lists the tables": lambda: store.sql("from store"),
        "must be a SELECT": lambda: store.sql("create table t (a int)"),
        "query failed.*nothing": lambda: store.sql("select nothing from runs"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(assay.AssayError, match=message):
            mistake()
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(ModuleNotFoundError, match="pip install s3fs"):
        assay.open_store("s3://bucket")
    table = store.table("runs")
    store.close()
    with pytest.raises(assay.AssayError, match="closed"):
        table.to_dicts()


def test_frames_agree_and_outlive_their_archive(work: Work, scratch: Path) -> None:
    table = assay.open_run(work.folder / "signed.tar.gz").table("requests")
    gc.collect()
    rows = table.to_dicts()
    frames = table.to_pandas(), table.to_polars(), table.to_arrow()
    assert "requests" not in table.columns and "scheduled_ns" in table.columns
    del table
    assert list(scratch.iterdir()) == []
    assert frames[1].to_dicts() == frames[2].to_pylist() == rows
    assert frames[0].end_ns.sum() == sum(row["end_ns"] for row in rows) > 0


def test_two_columns_of_one_name_are_both_kept(copy: Path) -> None:
    (row,) = assay.open_store(copy).sql("select 1 as a, 2 as a").to_dicts()
    assert list(row.values()) == [1, 2]


def test_closing_removes_what_was_unpacked(work: Work, scratch: Path) -> None:
    with assay.open_run(work.folder / "signed.tar.gz") as run:
        assert "'sealed' at 1d206d15e" in repr(run) and "sealed" in repr(
            run.table("runs")
        )
        assert list(scratch.glob("*/*/data/run.json"))
    assert list(scratch.iterdir()) == []


def entry(name: str, kind: bytes = tarfile.REGTYPE, size: int = 0) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.type, info.size, info.linkname = kind, size, "elsewhere"
    return info


@pytest.mark.parametrize(
    ("why", "entries"),
    [
        ("leads outside", [entry("run/../../../escaped")]),
        ("leads outside", [entry("run//escaped")]),
        ("a link or a device", [entry("run/data", tarfile.SYMTYPE)]),
        ("a link or a device", [entry("run/data", tarfile.LNKTYPE)]),
        ("twice", [entry("run/a"), entry("run/a")]),
        ("twice", [entry("run/a"), entry("run/a/b")]),
        ("32 folders", [entry("a/" * 32 + "b")]),
        ("200 times", [entry("run/data/zeros", size=65 << 20)]),
        ("header is larger than 1 MiB", [entry("a" * (2 << 20))]),
        (
            "malformed header",
            [entry("run/a", tarfile.XHDTYPE)] * 1500 + [entry("run/a")],
        ),
        ("is not a run", [entry("run/a")]),
    ],
)
def test_a_bad_archive_is_refused(
    why: str, entries: list[tarfile.TarInfo], tmp_path: Path, scratch: Path
) -> None:
    with tarfile.open(tmp_path / "bad.tar.gz", "w:gz", compresslevel=6) as tar:
        for info in entries:
            tar.addfile(info, io.BytesIO(bytes(info.size)))
    with pytest.raises(assay.AssayError, match=f"bad.tar.gz.*{why}"):
        assay.open_run(tmp_path / "bad.tar.gz")
    assert {path.name for path in tmp_path.rglob("*")} == {"bad.tar.gz", "scratch"}


def test_a_broken_archive_is_refused(work: Work, tmp_path: Path, scratch: Path) -> None:
    whole = (work.folder / "signed.tar.gz").read_bytes()
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    for content in b"", b"text", whole[: len(whole) // 2], whole[:-1], wrong_checksum:
        (tmp_path / "run.tar.gz").write_bytes(content)
        with pytest.raises(assay.AssayError, match="cannot be opened as an exported"):
            assay.open_run(tmp_path / "run.tar.gz")
    assert list(scratch.iterdir()) == []
