"""Which run stands for a commit, by the rules of artifacts/commits.go."""

from collections.abc import Iterable
from contextlib import closing
from enum import IntEnum, auto

import duckdb

from ._bag import Bag
from ._duck import Database, parquet
from ._errors import Damage
from ._format import NO_COMMIT, RAW


class Standing(IntEnum):
    """The least does best."""

    MEASURED = auto()
    COMMITTED_WHAT_IF = auto()
    UNFINISHED = auto()
    IMPORTED = auto()
    MEASURED_DIRTY = auto()
    UNFINISHED_DIRTY = auto()
    IMPORTED_DIRTY = auto()
    UNCOMMITTED_WHAT_IF = auto()
    WITHDRAWN = auto()


class Family:
    """The runs of a store, given newest first."""

    def __init__(self, bags: Iterable[Bag]) -> None:
        self._bags = {bag.id: bag for bag in bags}

    def standing_for(self, commit: str) -> Bag | None:
        """Clean before dirty, measured before derived, whole before partial, newest."""
        bags = [bag for bag in self._bags.values() if bag.commit == commit]
        if not bags:
            return None
        best = min(bags, key=self._rank)
        terms = best.experiment, self._rank(best)
        rivals = [b for b in bags if (b.experiment, self._rank(b)) == terms]
        if len(rivals) > 1:
            has = _cells_and_stages(best)
            for rival in rivals[1:]:
                if has and (more := _cells_and_stages(rival)) > has:
                    best, has = rival, more
        return best

    def in_history(self, ids: Iterable[str]) -> set[str]:
        """Which of some runs of one experiment stand for their commits. Equals all do."""
        bags = [self._bags[id] for id in ids]
        continued = {self._continued(bag) for bag in bags}
        what_ifs = {
            b for b in bags if self._standing(b) == Standing.UNCOMMITTED_WHAT_IF
        }
        passed = continued | what_ifs if len(what_ifs) < len(bags) else continued
        best = {
            b.commit: self._rank(b) for b in sorted(bags, key=self._rank, reverse=True)
        }
        return {
            bag.id
            for bag in bags
            if bag.commit == NO_COMMIT
            or (bag not in passed and self._rank(bag) == best[bag.commit])
        }

    def _rank(self, bag: Bag) -> tuple[Standing, bool]:
        # Tags are no more in the commit than an edit is.
        return self._standing(bag), bool(bag.tags)

    def _continued(self, bag: Bag) -> Bag | None:
        """The parent of a run that adds to it and changes nothing in its experiment."""
        parent = self._bags.get(bag.parent)
        if parent is None or parent.id >= bag.id:
            return None
        old, new = ((b.commit, b.dirty, b.tags, b.sources) for b in (parent, bag))
        return parent if old == new else None

    def _standing(self, bag: Bag) -> Standing:
        first = bag
        while earlier := self._continued(first):
            first = earlier
        parent = self._bags.get(first.parent)
        if bag.retractions:
            return Standing.WITHDRAWN
        if not bag.sealed:
            return Standing.UNFINISHED_DIRTY if bag.dirty else Standing.UNFINISHED
        if "import" in bag.stages:
            return Standing.IMPORTED_DIRTY if bag.dirty else Standing.IMPORTED
        if not first.parent:
            return Standing.MEASURED_DIRTY if bag.dirty else Standing.MEASURED
        if bag.dirty or (parent and first.tags and parent.tags != first.tags):
            return Standing.UNCOMMITTED_WHAT_IF
        return Standing.COMMITTED_WHAT_IF


def _cells_and_stages(bag: Bag) -> set[str]:
    """What a run measured without error. It is empty if that cannot be read."""
    try:
        declared = bag.paths(bag.raw(RAW)["declared_cells"])
        sql = f"select cell {parquet(declared)}"
        if bag.sealed and not bag.retractions:
            ended = parquet(bag.paths(bag.tables["cells"]))
            sql += f" except select cell {ended} where status = 'error'"
        with closing(Database({})) as db:
            return {*bag.stages, *(cell for (cell,) in db.select(sql).fetchall())}
    except (KeyError, OSError, Damage, duckdb.Error):
        return set()
