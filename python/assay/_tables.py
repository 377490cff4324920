"""What a store and a run have in common: named tables, and SQL over them."""

from __future__ import annotations

import difflib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import duckdb

from ._dictionary import entries, meaning
from ._duck import Database, Params, identifier, literal
from ._errors import AssayError, need

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Self

_SHORT = {
    "git_commit": "left(git_commit::varchar, 9) as git_commit",
    "run_id": "'…' || right(run_id::varchar, 8) as run_id",
}


class Table:
    """The rows of a table or a query, which are read when they are converted.

    Times are UTC, with no zone attached. A converted frame outlives its store.
    """

    def __init__(self, source: Tables, relation: duckdb.DuckDBPyRelation) -> None:
        self._source, self._relation = source, relation

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._relation.columns)

    def to_pandas(self) -> pandas.DataFrame:
        """The rows as a pandas frame."""
        need("to_pandas()", "pandas")
        with self._source._querying():
            return self._relation.df()

    def to_polars(self) -> polars.DataFrame:
        """The rows as a Polars frame."""
        need("to_polars()", "polars", "pyarrow")
        with self._source._querying():
            return cast("polars.DataFrame", self._relation.pl())

    def to_arrow(self) -> pyarrow.Table:
        """The rows as an Arrow table."""
        need("to_arrow()", "pyarrow")
        with self._source._querying():
            return self._relation.to_arrow_table()

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows as dictionaries, for which nothing more need be installed."""
        with self._source._querying():
            # This gives a suffix to the second of two columns with one name.
            distinct = self._relation.project("*")
            columns, rows = distinct.columns, distinct.fetchall()
        return [dict(zip(columns, row)) for row in rows]

    def __repr__(self) -> str:
        if self._source._closed:
            return "<assay.Table of a closed store or run>"
        # Whole hashes and ids would leave little room for anything else.
        short = ", ".join(_SHORT[name] for name in _SHORT if name in self.columns)
        with self._source._querying():
            shown = self._relation.project(f"* replace ({short})" if short else "*")
            return str(shown).rstrip()


class _Description(Table):
    """A table that is for reading, so its repr leaves nothing out."""

    def __repr__(self) -> str:
        if self._source._closed:
            return super().__repr__()
        rows = [self.columns, *(list(row.values()) for row in self.to_dicts())]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join(lines)


class Tables(ABC):
    def __init__(self) -> None:
        self._db: Database | None = None
        self._closed = False

    @abstractmethod
    def _connect(self) -> Database: ...

    @abstractmethod
    def _names(self) -> set[str]: ...

    @property
    def tables(self) -> list[str]:
        """The names of the tables, in the order of the manual."""
        names = self._names()
        known = [name for name in entries() if name in names]
        return known + sorted(names.difference(known))

    def table(self, name: str) -> Table:
        """One table. `tidy` has each cell's decision with all that describes it."""
        return self.sql(f"from {identifier(self._known(name))}")

    def sql(self, query: str, params: Params | None = None) -> Table:
        """One DuckDB SELECT over the tables, with values for its `?` or `$name`."""
        with self._querying() as db:
            return Table(self, db.select(query, params))

    def describe(self, table: str | None = None) -> Table:
        """A table's columns, each with its type, unit and description.

        With no name, it lists the tables and says what a row of each is.
        """
        rows: list[tuple[str, ...]]
        if table is None:
            header, known = '"table", "a row is"', entries()
            rows = [(t, known[t].row if t in known else "") for t in self.tables]
        else:
            header, name = '"column", type, unit, description', self._known(table)
            relation = self.table(name)._relation
            rows = [
                (column, str(kind).lower(), *meaning(name, column))
                for column, kind in zip(relation.columns, relation.types)
            ]
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        with self._querying() as db:
            relation = db.connection.sql(f"from (values {values}) t({header})")
        return _Description(self, relation)

    def close(self) -> None:
        """Frees the database and any temporary files, as Python does in the end."""
        self._closed = True
        if self._db:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _known(self, name: str) -> str:
        if name.lower() in self._names():
            return name.lower()
        near = difflib.get_close_matches(name, self.tables, 1)
        hint = f"did you mean {near[0]!r}?" if near else "describe() lists them"
        raise AssayError(f"there is no table {name!r}; {hint}")

    @contextmanager
    def _querying(self) -> Iterator[Database]:
        if self._closed:
            kind = type(self).__name__.lower()
            raise AssayError(f"the {kind} is closed; convert tables before closing it")
        try:
            self._db = self._db or self._connect()
            yield self._db
        except duckdb.Error as error:
            text = str(error)
            if "Table with name" in text:
                # DuckDB suggests only among the tables that have been opened.
                text = f"{text.splitlines()[0]} describe() lists the tables"
            raise AssayError(f"the query failed: {text}") from None
