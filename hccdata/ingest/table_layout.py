"""Finds the header and the records among a sheet's titles, comments, units, totals and footnotes."""

import re
import unicodedata
from functools import lru_cache

import polars as pl

from hccdata.errors import DataError
from hccdata.ingest.table_files import Sheet

HEAD_ROWS = 100
_HEADER_FILL = 0.75
_BLANKS = " \t\r\n\xa0\u200b\u202f\u3000\ufeff"
_PLAIN_PUNCTUATION = str.maketrans("‐–—−‘’“”_", "----''\"\" ")
_RULE = r"[-=_*]{3,}$"
_TOTAL = (
    r"(?i)(grand |sub)?(total[e]?|totals|sum|summe|gesamt|mean|average|median|合计|总计|合計):?$|n ?= ?\d+$"
)


@lru_cache(maxsize=1 << 18)
def folded(name: str) -> str:
    """A column's name without its letter case, spacing and typography."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().translate(_PLAIN_PUNCTUATION).split())


def head_of(sheet: Sheet) -> list[list[str]]:
    return [[(cell or "").strip(_BLANKS) for cell in row] for row in sheet.cells.head(HEAD_ROWS).rows()]


def header_position(head: list[list[str]], key: str | None) -> int | None:
    """The fullest row that names the column `key`, or without one the first row that spans the table."""
    # pandas and R leave the first column unnamed.
    fill = [sum(map(bool, row[1:])) + 1 if any(row) else 0 for row in head]
    plain = [position for position, row in enumerate(head) if any(row) and not row[0].startswith("#")]
    if key:
        spellings = (folded(key), f"#{folded(key)}")
        naming = [
            position for position, row in enumerate(head) if any(folded(one) in spellings for one in row)
        ]
        return max(naming, key=lambda position: (position in plain, fill[position]), default=None)
    if not plain:
        return None
    fullest = max(fill[position] for position in plain)
    first = next(position for position in plain if fill[position] >= _HEADER_FILL * fullest)
    # A header may itself start with "#", as the name of a running number.
    return first - 1 if first and fill[first - 1] >= fullest and _has_number(head[first]) else first


def records_below(
    sheet: Sheet, position: int, header: list[str], key: str | None
) -> tuple[pl.DataFrame, pl.Series]:
    """The stripped cells of the rows that hold data, in columns named by position, and those rows' numbers."""
    stripped = pl.all().str.strip_chars(_BLANKS)
    cells = sheet.cells.slice(position + 1).select(pl.when(stripped != "").then(stripped))
    kept = ~_is_furniture(cells, header)
    if cells.height > 1 and _holds_units(cells, header, key):
        kept[0] = False
    numbers = pl.int_range(position + 2, position + 2 + cells.height, eager=True).filter(kept)
    cells = cells.filter(kept)
    if sheet.lengths is None:
        return cells, numbers
    width, lengths = sheet.lengths[position], sheet.lengths.gather(numbers - 1)
    named = max(column for column, name in enumerate(header, start=1) if name)
    # A separator may end every row, or only the header; one that ends a few rows has shifted their cells.
    is_even = lengths.n_unique() == 1 and not any(column.count() for column in cells.get_columns()[width:])
    if (wrong := ((lengths < named) | ((lengths > width) & (not is_even))).arg_true()).len():
        raise DataError(
            f"row {numbers[wrong[0]]} has {lengths[wrong[0]]} cells, where the header has {width}. "
            f"Give it one for each column, with quotes around any that holds {sheet.separator!r}."
        )
    return cells, numbers


def _is_furniture(cells: pl.DataFrame, header: list[str]) -> pl.Series:
    """Whether each row is empty, or is part of the table's presentation."""
    if cells.is_empty():
        return pl.Series(dtype=pl.Boolean)
    named = [column for column, name in enumerate(header) if name]
    first, filled = pl.col("first"), pl.col("filled")
    repeats = [pl.col(str(column)) == header[column] for column in named[:3]]
    rows = cells.select(
        first=pl.coalesce(cells.columns[: named[0] + 1]),
        filled=pl.sum_horizontal(pl.all().is_not_null()),
        is_header=pl.sum_horizontal(repeats) >= min(2, len(named)),
    )
    is_comment = first.str.contains(r"^#(\s|$)") | (first.str.contains(r"^#\D") & (filled == 1))
    is_footnote = (filled == 1) & (len(named) > 1) & first.str.contains(r"^[*†]|:\s|\s\S+\s")
    is_closing = (filled == 0) | is_footnote | first.str.contains(f"^({_TOTAL}|{_RULE})")
    furniture = rows.select(
        (filled == 0)
        | pl.col("is_header")
        | is_comment
        | first.str.contains(f"^(CDE_ID:|{_RULE})")
        | is_closing.fill_null(False).cum_min(reverse=True)
    )
    return furniture.to_series().fill_null(False)


def _holds_units(cells: pl.DataFrame, header: list[str], key: str | None) -> bool:
    """Whether the first row has no id and no number, while the second has numbers."""
    first, second = ([cell or "" for cell in cells.row(row)] for row in (0, 1))
    own_id = next(
        (cell for cell, name in zip(first, header, strict=True) if key and folded(name) == folded(key)), None
    )
    ids = first[:2] if own_id is None else [own_id]
    is_unnamed = re.fullmatch(r"-?|[(\[].*[)\]]|units?", ids[0], re.I) and not re.search(r"\d$", ids[-1])
    return bool(is_unnamed) and not _has_number(first) and _has_number(second)


def _has_number(row: list[str]) -> bool:
    return any(re.fullmatch(r"-?[\d.,]*\d", cell) for cell in row)
