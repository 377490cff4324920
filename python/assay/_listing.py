"""The runs in a store's folders. There is no index."""

from dataclasses import dataclass, field
from pathlib import Path

from ._bag import MEND, Bag, NewerFormat
from ._changes import read_changes
from ._errors import AssayError, Damage
from ._files import Bucket, Files, Location, files_at
from ._format import CHANGES, INFO, RAW, SEAL, is_measurement


def store_files(location: Location | None) -> Files:
    """With no location it is artifacts/runs in this repository, or outside one here."""
    if location is not None:
        return files_at(location)
    here = Path.cwd()
    top = next((f for f in (here, *here.parents) if (f / ".git").exists()), here)
    return files_at(top / "artifacts" / "runs")


@dataclass
class Listing:
    # Newest first.
    bags: list[Bag] = field(default_factory=list)
    # What is wrong with each folder that cannot be read, as COMMIT or COMMIT/ID.
    unreadable: dict[str, str] = field(default_factory=dict)
    log_problems: list[str] = field(default_factory=list)


def list_runs(store: Files) -> Listing:
    changes, problems = read_changes(store)
    listing = Listing(log_problems=problems)

    def folders_of(commit: str) -> list[str]:
        try:
            ids = store.sub(commit).folders()
        except OSError as error:
            listing.unreadable[commit] = f"the runs cannot be listed: {error}"
            return []
        return [f"{commit}/{id}" for id in ids if not id.startswith(".")]

    def add(folder: str) -> None:
        files = store.sub(folder)
        try:
            listing.bags.append(Bag(files, changes))
        except NewerFormat as error:
            listing.unreadable[folder] = str(error)
        except Damage as error:
            if not _being_begun(files):
                listing.unreadable[folder] = f"{error}; {MEND}"

    try:
        commits = [c for c in store.folders() if c != CHANGES and c[0] != "."]
    except FileNotFoundError:
        commits = []
    except OSError as error:
        raise AssayError(f"{store.location} cannot be listed: {error}") from None
    store.each(add, [f for found in store.each(folders_of, commits) for f in found])
    listing.bags.sort(key=lambda bag: (bag.started_at, bag.id), reverse=True)
    return listing


def _being_begun(run: Files) -> bool:
    """In a bucket, run.json is stored last of the files that a run starts with."""
    if not isinstance(run, Bucket) or run.has(INFO) or run.has(SEAL):
        return False
    return not any(map(is_measurement, run.files(RAW)))
