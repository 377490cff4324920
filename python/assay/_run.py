"""One run, with the rows of `assay query --run`."""

import os
import sys
from datetime import datetime
from functools import cached_property, partial

from ._bag import Bag
from ._changes import Retraction
from ._derive import TIDY, derive, published, raw_view, tidy_view
from ._duck import Database, View, literal, parquet
from ._errors import AssayError, warn
from ._files import Bucket, Location
from ._format import COPIED, INHERITED, RAW, RAW_TABLES
from ._listing import store_files
from ._names import LATEST, find
from ._tables import Tables


class Run(Tables):
    """One execution of an experiment. `open_run` opens one.

    A finished run has the tables that it stored. Those of an unfinished one are
    derived from what had been measured when it was opened.
    """

    def __init__(self, bag: Bag, *, owns_files: bool = False) -> None:
        super().__init__()
        self._bag, self._owns_files = bag, owns_files

    @property
    def id(self) -> str:
        """The `run_id` of its rows."""
        return self._bag.id

    @property
    def experiment(self) -> str:
        """The experiment's name."""
        return self._bag.experiment

    @property
    def git_commit(self) -> str:
        """The commit of the experiment, or "no-commit"."""
        return self._bag.commit

    @property
    def started_at(self) -> datetime:
        """When it began, in UTC."""
        return self._bag.started_at

    @cached_property
    def status(self) -> str:
        """complete, partial, running, interrupted, retracted or damaged."""
        if self._bag.retractions:
            return "retracted"
        if not self._bag.sealed:
            return "running" if _is_locked(self._bag) else "interrupted"
        if self._bag.damage:
            return "damaged"
        # A store's runs are many, and should not each keep a database for this.
        with Run(self._bag) as brief:
            return str(brief.table("runs").to_dicts()[0]["status"])

    def close(self) -> None:
        """Frees the database and any temporary files, as Python does in the end."""
        super().close()
        if self._owns_files and self._bag.files.scratch:
            self._bag.files.scratch.remove()

    def __repr__(self) -> str:
        return (
            f"<assay.Run {self.id}: {self.experiment!r} at {self.git_commit[:9]}, "
            f"{self.started_at:%Y-%m-%d %H:%M} UTC{self._flag()}>"
        )

    def _flag(self) -> str:
        bag = self._bag
        usual = bag.sealed and not bag.retractions and not bag.damage
        return "" if usual else f", {self.status}"

    def _names(self) -> set[str]:
        if self._bag.sealed:
            return set(_stored_views(self._bag))
        return {*published(self._bag.method), *RAW_TABLES}

    def _connect(self) -> Database:
        bag = self._bag
        db = Database(_stored_views(bag) if bag.sealed else {})
        if not bag.sealed:
            derive(db, bag, bag.raw(COPIED, INHERITED, RAW))
        if bag.retractions or not bag.sealed:
            self._show_status(db)
        return db

    def _show_status(self, db: Database) -> None:
        """Hides `runs` and `caveats`, which cannot know what happened after them."""
        db.open("runs", "caveats")
        retracted = "".join(
            "select git_commit, run_id, null::varchar as cell, 'retracted' as kind, "
            f"{literal(_caveat(self._bag, change))} as text, 'all' as qualifies "
            "from runs union all by name "
            for change in self._bag.retractions
        )
        db.connection.execute(f"""
            create temp table runs as
                select * replace ({literal(self.status)} as status)
                from memory.main.runs;
            create temp table caveats as {retracted} from memory.main.caveats""")


def open_run(name: Location = LATEST, store: Location | None = None) -> Run:
    """Opens one run, and warns if it is retracted, unfinished or damaged.

    Args:
        name: "latest"; an id, or a unique start or end of one; a commit, by its hash
            or any of git's names; a run's folder or URL; or an exported archive.
        store: A folder or s3://BUCKET/PREFIX, as for `open_store`.
    """
    bag = find(os.fspath(name), store_files(store))
    run = Run(bag, owns_files=True)
    for change in bag.retractions:
        warn(f"run {bag.id} is not valid: {_caveat(bag, change)}")
    if not bag.sealed:
        try:
            # Files that come later would be read beside tables that do not count them.
            bag.raw(RAW)
        except OSError as error:
            raise AssayError(f"run {bag.id} cannot be read: {error}") from None
        warn(f"run {bag.id} is not finished, so its figures may change")
    if bag.damage:
        warn(bag.damage)
    return run


def _stored_views(bag: Bag) -> dict[str, View]:
    def raw(table: str, names: list[str], _: Database) -> str:
        return raw_view(table, bag.paths(names))

    def stored(names: list[str], _: Database) -> str:
        return parquet(bag.paths(names))

    files = bag.raw(COPIED, INHERITED, RAW)
    views: dict[str, View] = {
        table: partial(raw, table, files.get(table, [])) for table in RAW_TABLES | files
    }
    views |= {table: partial(stored, names) for table, names in bag.tables.items()}
    if "decision" in bag.tables:
        views[TIDY] = lambda db: tidy_view(db, [bag])
    return views


def _caveat(bag: Bag, change: Retraction) -> str:
    text = f"retracted on {change.day}: {change.why}"
    if change.run_id in bag.reused:
        return f"built on cells reused from run {change.run_id}, which was {text}"
    if change.run_id != bag.id:
        return f"derived from run {change.run_id}, which was {text}"
    return text


def _is_locked(bag: Bag) -> bool:
    """Whether a process is adding to a run on this machine."""
    if sys.platform == "win32" or isinstance(bag.files, Bucket):
        return False
    import fcntl

    try:
        with open(bag.files.sub("../..").local(f".locks/{bag.id}"), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
