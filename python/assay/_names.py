"""Finds the run that a name means."""

import os

from ._archive import unpack
from ._bag import Bag
from ._changes import UUID, read_changes
from ._commits import Family
from ._errors import AssayError, Damage, warn
from ._files import Files, files_at, is_url
from ._format import INFO, SEAL
from ._git import commit_named
from ._listing import list_runs

LATEST = "latest"


def find(name: str, store: Files) -> Bag:
    if not name:
        raise AssayError("the run's name is empty")
    path = os.path.expanduser(name)
    if is_url(name) or (name != LATEST and os.path.exists(path)):
        try:
            return _at(path, store)
        except AssayError:
            # A branch may share its name with a file or a folder that is no run.
            if is_url(name) or not _commit_named(name, store):
                raise
    return _in_store(name, store)


def _at(location: str, store: Files) -> Bag:
    archive = os.path.isfile(location)
    files = unpack(location) if archive else files_at(location)
    changes, problems = read_changes(store)
    # A folder may lie in another store, which has a change log of its own.
    too_shallow = is_url(location) and files.location.count("/") < 4
    if not archive and not too_shallow and files.has(INFO):
        changes += read_changes(files.sub("../.."))[0]
    for problem in problems:
        warn(problem)
    try:
        bag = Bag(files, changes)
        if archive and not bag.sealed:
            raise Damage(f"{location} is damaged: {SEAL} is missing")
    except Damage as error:
        if files.scratch:
            files.scratch.remove()
        raise AssayError(str(error).replace(files.location, location)) from None
    return bag


def _in_store(name: str, store: Files) -> Bag:
    listing = list_runs(store)
    for problem in listing.log_problems:
        warn(problem)
    try:
        bag, commit = _meant(name, listing.bags, store)
    except AssayError as error:
        problems = [str(error), *listing.unreadable.values()]
        raise AssayError("\n".join(problems)) from None
    # To fall back on another run would pass its figures off as this one's.
    for folder, problem in listing.unreadable.items():
        its_commit, _, id = folder.partition("/")
        if name == LATEST:
            # Ids sort by time.
            meant = not id or (UUID.fullmatch(id) and id > bag.id)
        else:
            meant = its_commit == commit or _names_id(name, id)
        if meant:
            raise AssayError(
                f"{name} may mean a run that cannot be read: {problem}\n"
                f"or name another run by its id, such as {bag.id}"
            )
    return bag


def _meant(name: str, bags: list[Bag], store: Files) -> tuple[Bag, str | None]:
    """The run, and its commit if that is what the name means."""
    commit = _commit_named(name, store)
    if not commit and os.sep in name:
        raise AssayError(f"{name}: no such run folder or archive, nor a branch or tag")
    if not bags:
        raise AssayError(
            f"{store.location} has no runs, so none is {name!r}; "
            "`assay run` makes one, and store= names another store"
        )
    found = bags[0] if name == LATEST else commit or _matching(name, bags, store)
    if isinstance(found, Bag):
        return found, None
    if bag := Family(bags).standing_for(found):
        return bag, found
    raise AssayError(f"{name} is commit {found[:9]}, with no run in {store.location}")


def _names_id(name: str, id: str) -> bool:
    return id.startswith(name) or (len(name) >= 4 and id.endswith(name))


def _matching(name: str, bags: list[Bag], store: Files) -> Bag | str:
    """The one run whose id starts or ends with a name, or the one commit."""
    candidates: dict[str, Bag | str] = {}
    for bag in bags:
        if _names_id(name, bag.id):
            candidates[f"run {bag.id}"] = bag
        elif bag.commit.startswith(name):
            candidates[f"commit {bag.commit}"] = bag.commit
    if not candidates:
        raise AssayError(
            f"{name!r} is no folder or archive, and no run or commit in "
            f"{store.location} matches it"
        )
    if len(candidates) > 1:
        listed = "\n  ".join(sorted(candidates)[:8])
        raise AssayError(f"{name!r} is ambiguous; give more of one of:\n  {listed}")
    return candidates.popitem()[1]


def _commit_named(name: str, store: Files) -> str:
    return "" if name == LATEST or UUID.fullmatch(name) else commit_named(name, store)
