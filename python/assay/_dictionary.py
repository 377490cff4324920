"""What each table and column means, from the files that `assay query` reads."""

import re
from dataclasses import dataclass, field
from functools import cache

from ._format import FORMAT, INCLUDED

_HEADING = re.compile(r"\[(\S+?)(?: < (\w+))?\] ?(.*)")
_LATENCY = re.compile(r"([a-z2]+)_(\w+)_ms")
_SHARED = "*"


@dataclass
class Entry:
    row: str
    like: str
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)


@cache
def entries() -> dict[str, Entry]:
    """Every table, in the order of the manual."""
    found: dict[str, Entry] = {}
    for path in sorted((INCLUDED / "dictionary").glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if heading := _HEADING.match(line):
                entry = found[heading[1]] = Entry(heading[3], heading[2] or "")
            elif line.count("|") == 2 and not line.startswith("#"):
                column, unit, text = (part.strip() for part in line.split("|"))
                entry.columns[column] = unit, text
    return found


def meaning(table: str, column: str) -> tuple[str, str]:
    """A column's unit and description, which are empty if it is not known."""
    known = entries()
    for name in table, known[table].like if table in known else "", _SHARED:
        if name in known and column in known[name].columns:
            return known[name].columns[column]
    if parts := _LATENCY.fullmatch(column):
        latency = FORMAT["latency_names"].get(parts[1])
        statistic = FORMAT["latency_statistics"].get(parts[2])
        if latency and statistic:
            return "ms", f"{latency}: {statistic}"
    return "", ""
