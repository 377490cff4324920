"""Read what assay has measured, with nothing but DuckDB.

    import assay

    assay.open_store("artifacts/runs").table("tidy").to_pandas()
    assay.open_run("run.tar.gz").sql("from points where stage = 'sweep'").to_polars()

A store has the rows of `assay query --all`, and a run those of `assay query --run`.
`assay.plot` draws the standard plots.
"""

from . import plot
from ._errors import AssayError, AssayWarning
from ._run import Run, open_run
from ._store import Store, open_store
from ._tables import Table

__all__ = [
    "AssayError",
    "AssayWarning",
    "Run",
    "Store",
    "Table",
    "open_run",
    "open_store",
    "plot",
]
