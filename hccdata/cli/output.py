"""Writes results: tables for people, JSON for programs."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

MAX_TABLE_COLUMNS = 40
MAX_TABLE_ROWS = 1000


def note(message: str) -> None:
    print(message, file=sys.stderr)


def confirmed(question: str) -> bool:
    """Without a terminal there is nobody to say yes."""
    import typer

    return sys.stdin.isatty() and typer.confirm(question, err=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned text that never cuts a value short, so that a path or digest can be copied."""
    rows = list(rows)
    lines = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(columns))]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def frame_table(frame: pl.DataFrame) -> str:
    shown = frame[:MAX_TABLE_ROWS, :MAX_TABLE_COLUMNS]
    if shown.shape != frame.shape:
        note(
            f"Showing {shown.height} of {frame.height} rows and {shown.width} of {frame.width} columns. --format csv has all."
        )
    return table(shown.columns, shown.iter_rows())


def whole_table(frame: pl.DataFrame) -> str:
    """Every row, less the columns that do not apply to any."""
    shown = frame.select(column.name for column in frame if column.count())
    return table(shown.columns, shown.iter_rows())


def json_array(frame: pl.DataFrame) -> str:
    import polars as pl

    # DuckDB's sums and literals are decimals, which polars would write as strings.
    whole = [
        name for name, dtype in frame.schema.items() if isinstance(dtype, pl.Decimal) and not dtype.scale
    ]
    frame = frame.cast(dict.fromkeys(whole, pl.Int128)).with_columns(pl.col(pl.Decimal).cast(pl.Float64))
    return frame.with_columns(pl.col(pl.Binary).bin.encode("hex")).write_json()


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    # Control characters in users' text must not reach the terminal.
    return "" if value is None else "".join(letter if letter.isprintable() else " " for letter in str(value))
