"""What the text in a clinical table's cells means: gaps and numbers."""

from collections.abc import Sequence

import polars as pl

from hccdata.ingest.tables import TextTable

# "None" is absent on purpose: it is what pathologists write for no vascular invasion.
_GAPS = ("na", "n/a", "#n/a", "nan", "null", ".", "?", "-", "--", "[not available]", "[not applicable]",
         "[not evaluated]", "[unknown]", "[discrepancy]")  # fmt: skip
NOT_A_NUMBER = "{} is not a number. Correct it, or list it under `missing:`."


def among(cells: pl.Series, values: Sequence[str]) -> pl.Series:
    """Whether each cell is one of `values`, in any letter case. 1.0 is 1."""

    def folded(text: pl.Series) -> pl.Series:
        return text.str.strip_chars().str.to_lowercase().str.replace(r"^(-?\d+)\.0+$", "$1")

    return folded(cells).is_in(folded(pl.Series(values, dtype=pl.String)).implode()).fill_null(False)


def without_gaps(table: TextTable, column: str, missing: Sequence[str]) -> pl.Series:
    cells = table.column(column)
    return cells.set(among(cells, [*_GAPS, *missing]), None)


def as_numbers(cells: pl.Series) -> pl.Series:
    """Null where a cell is no finite number."""
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)
