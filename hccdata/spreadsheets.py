"""CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# A cell that starts with one of these is run as a formula by spreadsheets.
_FORMULA = r"^([=@\t\r]|[+-].*[^0-9.eE+-])"


def inert_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    import polars as pl

    def as_text(text: pl.Series) -> pl.Series:
        return text.str.replace("(?s)" + _FORMULA, "'$1")

    columns = []
    for column, name in zip(frame, as_text(pl.Series(frame.columns, dtype=pl.String)), strict=True):
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
            column = pl.Series(
                [None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()],
                dtype=pl.String,
            )
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        columns.append((as_text(column.cast(pl.String)) if is_text else column).alias(name))
    return pl.DataFrame(columns).write_csv()
