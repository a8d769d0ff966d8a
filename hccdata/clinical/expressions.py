"""Users' SQL expressions, each computed from one row alone and without access to files or the network."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import duckdb
import polars as pl

from hccdata.errors import DataError, DefinitionError

_CONFINED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "1GB",
    "threads": 1,
}


class Expressions:
    def __init__(self, macros: str = "") -> None:
        self._macros = macros

    def names_in(self, sql: str) -> set[str]:
        """The variables that an expression reads, in lower case."""
        parsed = self._connection.execute("select json_serialize_sql(?)", [_selecting(sql)]).fetchall()
        tree = json.loads(parsed[0][0])
        if tree["error"]:
            raise DefinitionError(f"not an SQL expression: {tree['error_message']}.")
        nodes = list(_nodes(tree["statements"]))
        selects = [node for node in nodes if "select_list" in node]
        is_one = len(tree["statements"]) == len(selects) == len(selects[0]["select_list"]) == 1
        if (
            not is_one
            or selects[0]["from_table"].get("table_name") != "patients"
            or any(node.get("class") in ("WINDOW", "STAR", "POSITIONAL_REFERENCE") for node in nodes)
        ):
            raise DefinitionError(
                "write one expression of a patient's own variables, without subqueries or windows: "
                "what is learnt from other patients must be learnt inside the folds."
            )
        return {node["column_names"][-1].lower() for node in nodes if node.get("class") == "COLUMN_REF"}

    def compute(self, sql: str, rows: pl.DataFrame) -> pl.Series:
        """Numbers, yes/no or text for every row."""
        given = rows.with_row_index("row ")
        self._connection.register("patients", given.to_arrow())
        try:
            # Beside a plain column, an aggregate is an error.
            found = self._connection.sql(_selecting(sql, '"row ", ')).pl()
        except (duckdb.BinderException, duckdb.CatalogException) as error:
            problem = (
                "an aggregate reads other patients." if '"row "' in str(error).split("\n")[0] else str(error)
            )
            raise DefinitionError(problem.partition("\n")[0]) from None
        except duckdb.Error as error:
            raise DataError(str(error).partition("\n")[0]) from None
        values = found.sort("row ")[:, 1]
        if len(values) != rows.height or not (
            values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.String, pl.Null)
        ):
            raise DefinitionError("the expression must give one number, text or yes/no for each patient.")
        if values.dtype in (pl.Boolean, pl.String):
            return values
        values = values.cast(pl.Float64)
        return values.set(~values.is_finite().fill_null(True), None)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(config=_CONFINED)
        connection.execute(f"{self._macros}; set lock_configuration = true")
        return connection


def _selecting(sql: str, beside: str = "") -> str:
    # The line break ends a comment.
    return f"select {beside}({sql}\n) as result from patients"


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)
