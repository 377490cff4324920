"""Derives tables with the SQL that the package includes, never with a run's own."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache

from ._bag import Bag
from ._duck import Database, identifier, parquet
from ._format import INCLUDED, RAW, RAW_TABLES

TIDY = "tidy"

_NEEDS = re.compile(r"(?m)^-- needs: (\w+)\(")
_MAKES = re.compile(r"(?m)^create (?:temp )?(?:table|view) (\w+)")
_PUBLISHES = re.compile(r"(?m)^create table (\w+)")


@cache
def script(method: int) -> tuple[str, ...]:
    """A method's files in order. Only today's can be tried on a later method."""
    folders = INCLUDED / "sql", INCLUDED / "sql" / f"method{method}"
    paths = {path.name: path for folder in folders for path in folder.glob("*.sql")}
    return tuple(paths[name].read_text("utf-8") for name in sorted(paths))


def published(method: int) -> list[str]:
    return _PUBLISHES.findall("\n".join(script(method)))


def _steps_for(table: str, method: int) -> list[str]:
    """The files that it takes to make a table. One that needs nothing holds macros."""
    wanted, steps = {table}, []
    for text in reversed(script(method)):
        needs = _NEEDS.findall(text)
        if not needs or wanted.intersection(_MAKES.findall(text)):
            steps.append(text)
            wanted.update(needs)
    return steps[::-1]


def raw_view(table: str, paths: Sequence[str]) -> str:
    """A SELECT of a raw table, in which the columns that a run lacks are null."""
    parts = [parquet(paths)] if paths else []
    if table in RAW_TABLES:
        typed = (column.split(" ", 1) for column in RAW_TABLES[table]["columns"])
        nulls = ", ".join(f"null::{kind} as {identifier(name)}" for name, kind in typed)
        parts.append(f"(select {nulls} limit 0)")
    return " union all by name ".join(parts)


def derive(
    db: Database, bag: Bag, raw: Mapping[str, list[str]], table: str | None = None
) -> None:
    """Makes one table, or all, from some of a run's raw files."""
    # The declared tables come first, and say which cells share one measurement.
    for name, kind in sorted(RAW_TABLES.items(), key=lambda t: not t[1]["declared"]):
        select = raw_view(name, bag.paths(raw.get(name, [])))
        if bag.twins and not kind["declared"]:
            select = f"""
                select r.* replace (coalesce(t.cell, r.cell) as cell) from ({select}) r
                left join declared_cells t on coalesce(t.measured_as, t.cell) = r.cell
            """
        db.connection.execute(f"create view {name} as {select}")
    for text in _steps_for(table, bag.method) if table else script(bag.method):
        db.connection.execute(text)


def own_spend(db: Database, bag: Bag, raw: Mapping[str, list[str]]) -> str:
    """A file of what it cost to measure some raw files, which lasts as long as db."""
    path = str(db.scratch.path / f"{bag.id}-spend.parquet")
    with closing(Database({})) as apart:
        derive(apart, bag, raw, "spend")
        apart.save("spend", path)
    return path


def tidy_view(db: Database, bags: Sequence[Bag]) -> str:
    """A SELECT of what some sealed runs stored as `tidy`, or would have."""
    paths = [path for bag in bags for path in bag.paths(bag.tables.get(TIDY, []))]
    older = [(bag, bag.tables | bag.raw(RAW)) for bag in bags if TIDY not in bag.tables]
    if older:
        text = next(text for text in script(0) if TIDY in _MAKES.findall(text))
        paths.insert(0, str(db.scratch.path / f"{TIDY}.parquet"))
        # The tables of db may have other rows: a store's spend lacks some runs.
        with closing(Database({})) as apart:
            for name in set(_NEEDS.findall(text)):
                inputs = [p for bag, has in older for p in bag.paths(has.get(name, []))]
                apart.connection.execute(f"create view {name} as {parquet(inputs)}")
            apart.connection.execute(text)
            apart.save(TIDY, paths[0])
    return parquet(paths)
