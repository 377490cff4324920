"""The names inside a run, and which files count. docs/format.md draws the tree."""

import json
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel has copies of the dictionary and the SQL. A checkout reads the originals.
INCLUDED = _PACKAGE / "_included"
if not INCLUDED.is_dir():
    INCLUDED = _PACKAGE.parents[1] / "artifacts"

FORMAT = json.loads((_PACKAGE / "format.json").read_text("utf-8"))
RAW_TABLES = FORMAT["raw_tables"]

INFO = "data/run.json"
MANIFEST = "manifest-sha256.txt"
SEAL = "tagmanifest-sha256.txt"
TABLES, INTERIM = "data/tables", "data/interim"
COPIED, INHERITED, RAW = "data/copied", "data/inherited", "data/raw"
CHANGES = "changes"
NO_COMMIT = "no-commit"


def is_measurement(name: str) -> bool:
    """Whether a raw file is a cell's, and not the whole run's."""
    return name.rpartition("/")[2].partition(".")[0] not in ("declared", "empty")


def raw_files(names: Iterable[str]) -> dict[str, list[str]]:
    """The files of each raw table, less those that a crash left incomplete."""
    present = {name for name in names if name.endswith(".parquet")}
    counted: dict[str, list[str]] = {}
    for name in sorted(present):
        if name.count("/") != 3:
            continue
        parent, table, file = name.rsplit("/", 2)
        last = RAW_TABLES.get(table, {}).get("completed_by")
        if not (last and is_measurement(name)) or f"{parent}/{last}/{file}" in present:
            counted.setdefault(table, []).append(name)
    return counted
