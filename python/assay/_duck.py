"""A private DuckDB, whose views are made as queries name them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

import duckdb

from ._errors import AssayError
from ._files import Scratch

Params = Sequence[object] | Mapping[str, object]
# A view gives its SELECT. To make one DuckDB reads the footer of every file.
View = Callable[["Database"], str]

_MISSING_TABLE = re.compile(r'Table with name "?(\w+)"? does not exist')
_LISTS_TABLES = re.compile(
    r"(?i)\b(duckdb_|information_schema|pg_|sqlite_|pragma_|show\b)"
)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parquet(paths: Sequence[str]) -> str:
    """A SELECT over files, each of which stands for itself and not for a pattern."""
    quoted = ", ".join(literal(re.sub(r"[\[*?]", r"[\g<0>]", path)) for path in paths)
    return (
        f"from read_parquet([{quoted}], union_by_name = true, "
        "hive_partitioning = false)"
    )


class Database:
    def __init__(self, views: Mapping[str, View]) -> None:
        self.scratch = Scratch()
        self._unopened = dict(views)
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                # A variable that is named like a table would be read in its place.
                "python_enable_replacements": False,
                "temp_directory": str(self.scratch.path),
            }
        )
        # Stored times are UTC with no zone, so now() must be too.
        self.connection.execute(
            "set TimeZone = 'UTC'; set parquet_metadata_cache = true"
        )

    def close(self) -> None:
        self.connection.close()
        self.scratch.remove()

    def open(self, *names: str) -> None:
        for name in names:
            if name in self._unopened:
                select = self._unopened[name](self)
                self.connection.execute(f"create view {identifier(name)} as {select}")
                del self._unopened[name]

    def select(self, sql: str, params: Params | None = None) -> duckdb.DuckDBPyRelation:
        # A PIVOT is parsed as several statements, of which one is a SELECT.
        kinds = [s.type for s in self.connection.extract_statements(sql)]
        if duckdb.StatementType.SELECT not in kinds:
            raise AssayError("the query failed: it must be a SELECT")
        if _LISTS_TABLES.search(sql):
            self.open(*self._unopened)
        while True:
            try:
                return self.connection.sql(sql, params=params)
            except duckdb.CatalogException as error:
                missing = _MISSING_TABLE.search(str(error))
                if not missing or missing[1].lower() not in self._unopened:
                    raise
                self.open(missing[1].lower())

    def save(self, table: str, path: str) -> None:
        self.connection.execute(f"copy {identifier(table)} to {literal(path)}")
