"""Each way of installing gives a package that works with DuckDB alone."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, Work, git

USE = """
import sys, importlib.resources, assay
store = assay.open_store(sys.argv[1])
assert importlib.resources.files(assay).joinpath("py.typed").is_file()
assert all(column["description"] for column in store.describe("tidy").to_dicts())
print(len(store.sql("from tidy where method = 1").to_dicts()), "rows")
for missing in store.table("tidy").to_polars, lambda: assay.plot.cost(store.runs[0]):
    try:
        missing()
    except ModuleNotFoundError as error:
        print(error)
"""


def call(*command: object, cwd: Path | None = None, **env: str) -> str:
    ours = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ours | env,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def python(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def source(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A repository of the working tree's files, since ROOT's may be uncommitted."""
    folder = tmp_path_factory.mktemp("source")
    for name in "pyproject.toml", ".gitignore":
        shutil.copy(ROOT / name, folder)
    for name in "python", "docs", "artifacts/dictionary", "artifacts/sql":
        shutil.copytree(ROOT / name, folder / name)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add the package")
    return folder


@pytest.mark.parametrize("way", ["wheel", "git", "editable"])
def test_installing(
    work: Work, python: Path, source: Path, tmp_path: Path, way: str
) -> None:
    pip = python, "-m", "pip", "--disable-pip-version-check"
    if way == "wheel":
        call(*pip, "wheel", "--no-deps", "-w", tmp_path, source)
        call(*pip, "install", *tmp_path.glob("assay_results-*-py3-none-any.whl"))
    elif way == "git":
        call(*pip, "install", f"git+{source.as_uri()}")
    else:
        call(*pip, "install", "-e", source)
    try:
        # The first release's five runs and `mended` have two cells, and its import one.
        assert call(python, "-c", USE, work.store, cwd=tmp_path).splitlines() == [
            "13 rows",
            "to_polars() needs polars; run: pip install polars pyarrow",
            "assay.plot needs matplotlib; run: pip install matplotlib",
        ]
    finally:
        call(*pip, "uninstall", "-y", "assay-results")


def test_the_manuals_examples_run(work: Work, tmp_path: Path) -> None:
    for kind in "twins", "reused":
        run = work.run_folder(kind)
        shutil.copytree(run, tmp_path / "artifacts/runs" / run.relative_to(work.store))
    shutil.copy(work.folder / "signed.tar.gz", tmp_path / "run.tar.gz")
    page = (ROOT / "docs/python.md").read_text()
    examples = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page))
    package = str(ROOT / "python")
    call(
        sys.executable,
        "-c",
        examples,
        cwd=tmp_path,
        PYTHONPATH=package,
        MPLBACKEND="agg",
    )
    assert (tmp_path / "frontier.png").exists()
