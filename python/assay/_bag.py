"""One run's folder: what run.json says, and whether its files are as sealed."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from datetime import datetime, timezone
from functools import cached_property
from typing import Any

from ._changes import UUID, Retraction, read_changes
from ._errors import Damage
from ._files import Bucket, Files
from ._format import (
    COPIED,
    FORMAT,
    INFO,
    INHERITED,
    INTERIM,
    MANIFEST,
    NO_COMMIT,
    RAW,
    RAW_TABLES,
    SEAL,
    TABLES,
    raw_files,
)

MEND = "restore it from a copy or an archive, or move its folder out of the store"

_COMMIT = re.compile(rf"[0-9a-f]{{40}}|[0-9a-f]{{64}}|{NO_COMMIT}")
_MANIFEST_LINE = re.compile(r"([0-9a-fA-F]{64})[ \t]+(.+)")
_READ = (TABLES, INTERIM, RAW, INHERITED, COPIED)
# Hashing a raw file up to this size costs little more than opening it.
_QUICK_TO_HASH = 64 << 10


class NewerFormat(Damage):
    """Nothing is wrong with the run, but this package cannot read it."""


class Bag:
    def __init__(self, files: Files, changes: Iterable[Retraction] = ()) -> None:
        self.files = files
        try:
            self._take(json.loads(files.read(INFO)))
        except (FileNotFoundError, NotADirectoryError):
            raise Damage(f"{files.location} is not a run: it has no {INFO}") from None
        except OSError as error:
            raise Damage(f"{files.location} cannot be read: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Damage(f"{files.location}/{INFO} is damaged: {error!r}") from None
        self.sealed = files.has(SEAL)
        rests_on = {self.id, *self.ancestors, *self.reused}
        carried, problems = read_changes(files)
        if problems:
            raise Damage(problems[0])
        if any(change.run_id not in rests_on for change in carried):
            raise Damage(
                f"run {self.id} is damaged: changes/ has an entry about another run"
            )
        self.retractions = sorted(
            {c.id: c for c in (*changes, *carried) if c.run_id in rests_on}.values()
        )
        self._hashed: set[str] = set()

    def _take(self, info: dict[str, Any]) -> None:
        if info.get("format", 0) > FORMAT["format"]:
            raise NewerFormat(
                f"{self.files.location}/{INFO} has format {info['format']}, and this "
                f"package reads up to {FORMAT['format']}; install a newer one"
            )
        self.id: str = info["run_id"]
        self.commit: str = info["git_commit"]
        if not UUID.fullmatch(self.id) or not _COMMIT.fullmatch(self.commit):
            raise ValueError("run_id is not a UUID, or git_commit not a hash")
        self.started_at = _moment(info["started_at"])
        self.experiment: str = info.get("experiment", "")
        self.method: int = info.get("method", 0)
        # The method names a folder of the SQL that is run.
        if not isinstance(self.method, int) or not isinstance(self.experiment, str):
            raise TypeError("method is not a whole number, or experiment not a name")
        self.dirty: bool = info.get("dirty", False)
        self.twins: bool = info.get("twins", False)
        self.parent: str = info.get("parent", "")
        self.tags: list[str] = list(info.get("tags") or ())
        self.stages: list[str] = list(info.get("stages") or ())
        self.ancestors: list[str] = list(info.get("ancestors") or ())
        self.reused: list[str] = list(info.get("reused") or ())
        self.sources: list[str] = [
            s["sha256"] for s in info.get("sources") or () if s["role"] == "experiment"
        ]

    @cached_property
    def _names(self) -> list[str]:
        """The files that a query may read, as they were when they were first listed."""
        starts = tuple(f"{folder}/" for folder in _READ)
        names = self.files.files("data")
        if not self.sealed:
            # A trial that ends during a listing may show without its requests. They
            # are in a second listing, where they count only if the first has the trial.
            last = tuple(f"{RAW}/{t['completed_by']}/" for t in RAW_TABLES.values())
            names += (n for n in self.files.files(RAW) if not n.startswith(last))
        return sorted({name for name in names if name.startswith(starts)})

    @cached_property
    def tables(self) -> dict[str, list[str]]:
        """The file of each derived table."""
        pattern = re.compile(rf"{TABLES}/([^/]+)\.parquet")
        return {m[1]: [m[0]] for m in map(pattern.fullmatch, self._names) if m}

    def raw(self, *folders: str) -> dict[str, list[str]]:
        """The files of each raw table in some of the run's folders."""
        starts = tuple(f"{folder}/" for folder in folders)
        return raw_files(name for name in self._names if name.startswith(starts))

    @cached_property
    def damage(self) -> str | None:
        """Why the run's tables cannot be relied on. It makes the checks of `query`."""
        try:
            if self.sealed:
                self._check_quickly()
        except OSError as error:
            return self._damaged(f"a file cannot be read: {error}")
        except Damage as fault:
            return self._damaged(str(fault))
        return None

    def paths(self, names: Iterable[str]) -> list[str]:
        """Where some files are on this machine. None is given before it is hashed."""
        return self.files.each(self._path, names)

    def _path(self, name: str) -> str:
        try:
            path = self.files.local(name)
            # A run that is known to be damaged is read as it is, after a warning.
            if self.sealed and not self.damage and name not in self._hashed:
                self._check_hash(name, path)
            return path
        except (OSError, Damage) as fault:
            raise Damage(self._damaged(str(fault))) from None

    def _damaged(self, fault: str) -> str:
        return f"run {self.id} is damaged: {fault}; {MEND} ({self.files.location})"

    def _check_quickly(self) -> None:
        present = set(self._names)
        for name in self._sums:
            if name not in present and name.startswith(tuple(f"{f}/" for f in _READ)):
                raise Damage(f"{name} is missing")
        for name in self._names:
            if not name.endswith(".parquet"):
                continue
            if name not in self._sums:
                raise Damage(f"{name} was added")
            if isinstance(self.files, Bucket):
                continue
            path = self.files.local(name)
            derived = name.startswith((TABLES, INTERIM))
            if derived or os.path.getsize(path) <= _QUICK_TO_HASH:
                self._check_hash(name, path)
            elif not _ends_as_parquet(path):
                raise Damage(f"{name} is cut short")

    def _check_hash(self, name: str, path: str) -> None:
        digest = hashlib.sha256()
        with open(path, "rb", buffering=0) as file:
            while block := file.read(1 << 18):
                digest.update(block)
        if digest.hexdigest() != self._sums[name]:
            raise Damage(f"{name} was changed or cut short")
        self._hashed.add(name)

    @cached_property
    def _sums(self) -> dict[str, str]:
        manifest = self.files.read(MANIFEST)
        sealed_as = _listed(SEAL, self.files.read(SEAL)).get(MANIFEST)
        if hashlib.sha256(manifest).hexdigest() != sealed_as:
            raise Damage(f"{MANIFEST} was changed")
        return _listed(MANIFEST, manifest)


def _listed(name: str, manifest: bytes) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(manifest.splitlines(), 1):
        match = _MANIFEST_LINE.fullmatch(line.decode(errors="replace"))
        if not match:
            raise Damage(f"{name} line {number} is not a SHA-256 and a path")
        sums[match[2]] = match[1].lower()
    return sums


def _ends_as_parquet(path: str) -> bool:
    with open(path, "rb") as file:
        file.seek(-4, os.SEEK_END)
        return file.read() == b"PAR1"


def _moment(text: str) -> datetime:
    """Reads RFC 3339, whose fraction of a second may have any number of digits."""
    fraction = re.search(r"\.(\d+)", text)
    whole = datetime.strptime(re.sub(r"\.\d+", "", text), "%Y-%m-%dT%H:%M:%S%z")
    microsecond = int(fraction[1][:6].ljust(6, "0")) if fraction else 0
    return whole.replace(microsecond=microsecond).astimezone(timezone.utc)
