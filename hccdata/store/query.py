"""Queries the store through a private in-memory DuckDB, which no other process can block."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import duckdb

from hccdata.errors import DamagedStoreError, DefinitionError
from hccdata.store import database
from hccdata.store.moments import AsOf
from hccdata.store.store import Store

if TYPE_CHECKING:
    import polars as pl

Parameters = Sequence[Any] | Mapping[str, Any] | None


class Queries:
    """Each query sees the latest commit, or the store `as_of` a tag or time.

    The views are rebuilt only when the catalog has changed.
    """

    def __init__(self, store: Store, as_of: AsOf | None = None) -> None:
        self._store, self._as_of = store, as_of
        self._definition: list[str] = []
        self._connection: duckdb.DuckDBPyConnection

    def connection(self) -> duckdb.DuckDBPyConnection:
        if (definition := database.statements(self._store, self._as_of)) != self._definition:
            connection = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "temp_directory": str(self._store.folder / "spill"),
                }
            )
            settings = ["set parquet_metadata_cache = true", "set enable_progress_bar = false"]
            try:
                connection.execute(";\n".join([*settings, *definition]))
            except (duckdb.IOException, duckdb.InvalidInputException):
                raise DamagedStoreError from None
            self._connection, self._definition = connection, definition
        return self._connection.cursor()

    def frame(self, query: str, parameters: Parameters = None) -> pl.DataFrame:
        connection = self.connection()
        try:
            if not connection.extract_statements(query):
                raise DefinitionError('The query is empty. Try "show all tables".')
            return _to_frame(connection.sql(query, params=parameters))
        except duckdb.Error as error:
            raise DefinitionError(str(error)) from None


def _to_frame(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Through Arrow's C interface, which spares a small query the import of pyarrow."""
    import polars as pl

    # polars refuses two columns of one name.
    casts = [_cast_for(str(kind)) for kind in relation.types]
    if any(casts) or len(set(relation.columns)) < len(casts):
        columns = enumerate(zip(relation.columns, casts, strict=True), start=1)
        listed = ", ".join(
            f"#{place}{cast} as {database.identifier(name)}" for place, (name, cast) in columns
        )
        return relation.project(listed).pl()
    return pl.DataFrame(relation)


def _cast_for(kind: str) -> str:
    """Types that polars cannot hold or write become text, and so do the keys of a map such as a histogram."""
    if re.search(r"\b(INTERVAL|UNION\(|BIGNUM|BIT\b)", kind):
        return "::varchar"
    if found := re.fullmatch(r"MAP\(\w+(?:\([\d,]+\))?, (.+)\)", kind):
        return f"::map(varchar, {found[1]})"
    return ""
