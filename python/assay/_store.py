"""Every run of a store, with the rows of `assay query --all`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from ._bag import Bag
from ._derive import TIDY, own_spend, raw_view, tidy_view
from ._duck import Database, View, parquet
from ._errors import AssayError, warn
from ._files import Files, Location
from ._format import COPIED, INFO, INHERITED, RAW, RAW_TABLES, is_measurement
from ._listing import list_runs, store_files
from ._run import Run
from ._tables import Tables


class Store(Tables):
    """The tables of every finished run that is not retracted. `open_store` opens one.

    Each measurement is there once: a run that is derived from another, or reuses its
    cells, adds its own `decision` and `points`, but not the raw rows that it holds
    copies of, nor what they cost in `spend`.

    Attributes:
        location: The store's folder or URL.
        runs: The runs that the tables hold, newest first.
        left_out: What is wrong with each run that is damaged or cannot be read.
    """

    def __init__(self, files: Files, bags: list[Bag], left_out: list[str]) -> None:
        super().__init__()
        self.location: str = files.location
        self.runs: list[Run] = [Run(bag) for bag in bags]
        self.left_out: list[str] = left_out
        self._files, self._bags = files, bags
        self._views = _union_views(_members(bags))

    def close(self) -> None:
        """Closes the store and its runs."""
        super().close()
        for run in self.runs:
            run.close()
        if self._files.scratch:
            self._files.scratch.remove()

    def __repr__(self) -> str:
        names = sorted({run.experiment for run in self.runs})
        listed = ", ".join(map(repr, names[:4])) + (", …" if len(names) > 4 else "")
        runs = "1 run" if len(self.runs) == 1 else f"{len(self.runs)} runs"
        left_out = f", {len(self.left_out)} left out" if self.left_out else ""
        return f"<assay.Store {self.location}: {runs} of {listed}{left_out}>"

    def _names(self) -> set[str]:
        return set(self._views)

    def _connect(self) -> Database:
        return Database(self._views)


def open_store(location: Location | None = None) -> Store:
    """Opens a store. A damaged run is left out whole, with a warning.

    Args:
        location: A folder or s3://BUCKET/PREFIX. With none it is artifacts/runs in the
            current repository, or outside one in the current folder.
    """
    files = store_files(location)
    if os.path.isfile(files.location) or files.has(INFO):
        raise AssayError(f"{files.location} is not a store; open_run() opens one run")
    listing = list_runs(files)
    valid = [bag for bag in listing.bags if bag.sealed and not bag.retractions]
    damage = files.each(lambda bag: bag.damage, valid)
    left_out = [*sorted(listing.unreadable.values()), *filter(None, damage)]
    whole = [bag for bag in valid if not bag.damage]
    if not whole:
        none = f"{files.location} has no finished run that is not retracted"
        raise AssayError("\n".join([none, *left_out]))
    for problem in listing.log_problems:
        warn(problem)
    for problem in left_out:
        warn(f"left out: {problem}")
    return Store(files, whole, left_out)


@dataclass
class _Member:
    """A run of the union, with the folders that its raw rows are taken from."""

    bag: Bag
    folders: list[str]

    @cached_property
    def raw(self) -> dict[str, list[str]]:
        return self.bag.raw(*self.folders)


def _members(newest_first: Sequence[Bag]) -> list[_Member]:
    present, members = {bag.id for bag in newest_first}, []
    for bag in reversed(newest_first):
        members.append(_Member(bag, [RAW]))
        # What was measured elsewhere is taken from the first run here to hold it.
        for folder, measured_by in (INHERITED, bag.ancestors), (COPIED, bag.reused):
            if measured_by and present.isdisjoint(measured_by):
                members[-1].folders.append(folder)
                present.update(measured_by)
    return members


def _union_views(members: list[_Member]) -> dict[str, View]:
    bags = [member.bag for member in members]

    def stored(table: str, _: Database) -> str:
        found = bags[0].files.each(lambda b: b.paths(b.tables.get(table, [])), bags)
        return parquet([path for paths in found for path in paths])

    def raw(table: str, _: Database) -> str:
        found = bags[0].files.each(lambda m: m.bag.paths(m.raw.get(table, [])), members)
        return raw_view(table, [path for paths in found for path in paths])

    views: dict[str, View] = {t: partial(stored, t) for b in bags for t in b.tables}
    views |= {table: partial(raw, table) for table in RAW_TABLES}
    views["spend"] = lambda db: parquet([p for m in members for p in _spend(db, m)])
    views[TIDY] = lambda db: tidy_view(db, bags)
    return views


def _spend(db: Database, member: _Member) -> list[str]:
    """A derived run's own table also counts what it inherits, as its budget must."""
    bag = member.bag
    if not bag.parent or INHERITED in member.folders:
        return bag.paths(bag.tables.get("spend", []))
    records = member.raw.get("events", []) + member.raw.get("trials", [])
    return [own_spend(db, bag, member.raw)] if any(map(is_measurement, records)) else []
