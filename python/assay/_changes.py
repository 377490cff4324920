"""The change log of a store or of an exported run."""

import json
import re
from dataclasses import dataclass

from ._files import Files
from ._format import CHANGES

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ENTRY = re.compile(rf"{CHANGES}/[^/]*\.json")
_NAMED = re.compile(rb'"run_id":\s*"([0-9a-f-]{36})')


@dataclass(frozen=True, order=True)
class Retraction:
    id: str
    run_id: str
    day: str
    why: str


def read_changes(files: Files) -> tuple[list[Retraction], list[str]]:
    """The entries, and what cannot be read. A damaged one still retracts its run."""
    risk = "so a retracted run may pass for valid; restore or remove it"
    try:
        names = [name for name in files.files(CHANGES) if _ENTRY.fullmatch(name)]
    except OSError as error:
        return [], [f"the change log cannot be read ({error}), {risk}"]
    changes, problems = [], []
    for name in names:
        content = b""
        try:
            content = files.read(name)
            entry = json.loads(content)
            if not UUID.fullmatch(entry["id"]) or not UUID.fullmatch(entry["run_id"]):
                raise ValueError
            day = entry.get("at", "0001-01-01")[:10]
            changes.append(
                Retraction(entry["id"], entry["run_id"], day, entry.get("why", ""))
            )
        except (OSError, ValueError, KeyError, TypeError):
            problems.append(
                f"{files.location}/{name} is not a readable change-log entry, {risk}"
            )
            if named := _NAMED.search(content):
                why = "the reason is lost, since its entry in the change log is damaged"
                changes.append(
                    Retraction(name, named[1].decode(), "an unknown day", why)
                )
    return changes, problems
