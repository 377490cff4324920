"""A store with every kind of run, made by the binary that ASSAY_BINARY names."""

import json
import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASES = sorted(ROOT.glob("cmd/assay/testdata/released/*/work.tar.gz"))

# `cheap` and `dear` are twins.
EXPERIMENT = """
name: "tiny"
slo: {e2e: "1h", percentile: 50}
stages: cost: utilization: 0.5
_price: *1 | number @tag(price,type=number)
_more:  *false | bool @tag(more,type=bool)
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: a: {engine: "sim", flags: "--startup": "0s"}
	if _more {serving: b: {engine: "sim", flags: "--startup": "0s"}}
	hardware: cheap: price: perHour: _price
	hardware: dear: price: perHour:  9
	hardware: api: price: {perMillionInput: 200, perMillionOutput: 800}
	workload: w: {synthetic: {input: 16, output: 4}, load: 2, sweep: [2, 4]}
}
trial: {requests: 8, warmup: "0s"}
stages: sweep: search: false
stages: cold: {starts: 1, idle: "1ms"}
"""


@dataclass
class Work:
    """A git repository with a store in it, and its runs' ids by kind."""

    folder: Path
    ids: dict[str, str] = field(default_factory=dict)

    @property
    def store(self) -> Path:
        return self.folder / "store"

    def assay(self, *args: object, store: object = None) -> str:
        command = [os.environ["ASSAY_BINARY"], *args, "--store", store or self.store]
        done = subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def make(self, kind: str, *args: str) -> Path:
        before = set(self.store.glob("*/*/data"))
        self.assay(*args)
        (data,) = set(self.store.glob("*/*/data")) - before
        self.ids[kind] = data.parent.name
        return data.parent

    def commit(self, text: str) -> None:
        (self.folder / "tiny.cue").write_text(text)
        git(self.folder, "add", "tiny.cue")
        git(self.folder, "commit", "-m", "Change the experiment")

    def run_folder(self, kind: str, store: Path | None = None) -> Path:
        return next((store or self.store).glob(f"*/{self.ids[kind]}"))


def git(folder: Path, *args: str) -> None:
    settings = "user.name=test", "user.email=test@example.com", "commit.gpgsign=false"
    command = ["git", *(word for each in settings for word in ("-c", each)), *args]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def rewrite(path: Path, content: bytes) -> None:
    """Replaces a file, which may be read-only or a hard link."""
    path.unlink()
    path.write_bytes(content)


def edit_info(run: Path, **fields: object) -> None:
    info = json.loads((run / "data/run.json").read_text())
    rewrite(run / "data/run.json", json.dumps(info | fields).encode())


@pytest.fixture(scope="session")
def work(tmp_path_factory: pytest.TempPathFactory) -> Work:
    if not os.environ.get("ASSAY_BINARY"):
        pytest.skip("needs the assay binary, named by ASSAY_BINARY")
    work = Work(tmp_path_factory.mktemp("work"))
    for release in RELEASES:
        with tarfile.open(release) as tar:
            files = [entry for entry in tar if "/.jobs/" not in entry.name]
            tar.extractall(work.folder, files, filter="data")
        for line in (work.folder / "runs.env").read_text().split():
            kind, id = line.split("=")
            work.ids[f"{release.parent.name} {kind}"] = id
    git(work.folder, "init")
    # The cell that was in error is measured, by the first method, into a derived run.
    (work.folder / "mended").touch()
    resume = f"--resume={work.ids['ef60dca partial']}"
    work.make("mended", "run", "partial.cue", "--only", "warm", resume)
    sweep = "run", "tiny.cue", "--only", "sweep"

    work.commit(EXPERIMENT)
    work.make("twins", *sweep)
    work.make("extended", "run", "tiny.cue", "--only", "warm,sweep", "--resume")
    work.make("cold", "run", "tiny.cue", "--only", "cold")
    work.commit(EXPERIMENT.replace("*1 |", "*2 |"))
    work.make("derived", "derive", work.ids["extended"], "tiny.cue")
    # A cold start is never tried again for drift, which a busy machine might show.
    reuse = "-t", "more=true", f"--reuse={work.ids['cold']}"
    work.make("reused", "run", "tiny.cue", "--only", "cold,sweep", *reuse)

    work.make("retracted", *sweep, "--cells", "cheap")
    work.make("of retracted", "derive", "latest", "tiny.cue", "-t", "price=3")
    work.assay("retract", work.ids["retracted"], "--why", "it's wrong")

    # This is what a crash leaves between a trial's requests and its own file.
    crashed = work.make("interrupted", *sweep)
    for tag in crashed.glob("*.txt"):
        tag.unlink()
    shutil.rmtree(crashed / "data/tables")
    max(crashed.glob("data/raw/trials/m_*")).unlink()
    return work


@pytest.fixture
def copy(work: Work, tmp_path: Path) -> Path:
    """A store that a test may spoil, with the two runs "twins" and "derived"."""
    for kind in "twins", "derived":
        run = work.run_folder(kind)
        shutil.copytree(run, tmp_path / "store" / run.relative_to(work.store))
    return tmp_path / "store"
