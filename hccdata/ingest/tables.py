"""Reads a table as text, so that nothing is lost before its meaning is known."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from hccdata.errors import DataError, about, suggestion
from hccdata.ingest.table_files import Sheet, read_sheets
from hccdata.ingest.table_layout import folded, head_of, header_position, records_below

_VALUE = re.compile(r"^[\d.,/-]+$|\d{5}")


@dataclass(frozen=True)
class TextTable:
    label: str
    """The file, as messages name it."""
    cells: pl.DataFrame
    """Stripped text, with blank cells as null."""
    row_numbers: pl.Series
    """Each row's number as a spreadsheet shows it."""
    separator: str | None = None
    """That of delimited text, where it hints at how numbers are written."""
    repeated: frozenset[str] = frozenset()
    """Names that several columns bear. That is a fault only once such a column is asked for."""

    def has(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def header(self, name: str) -> str:
        """How the table spells a column's name, whatever its letter case and spacing."""
        alike = self._by_folded.get(folded(name), [])
        if not alike:
            raise DataError(
                f'{self.label}: there is no column "{name}". {suggestion(name, self.cells.columns)}'
            )
        found = name if name in alike else alike[0]
        if found in self.repeated or (found != name and len(alike) > 1):
            raise DataError(f'{self.label}: two columns are called "{name}". Rename one.')
        return found

    def column(self, name: str) -> pl.Series:
        return self.cells[self.header(name)]

    def filter(self, keep: pl.Series) -> "TextTable":
        return replace(self, cells=self.cells.filter(keep), row_numbers=self.row_numbers.filter(keep))

    def refuse(self, wrong: pl.Series, column: str, problem: str) -> None:
        """Stops at the first row that is `wrong`. In `problem`, {} stands for the cell's text."""
        if (rows := wrong.fill_null(False).arg_true()).len():
            found = f'"{self.column(column)[rows[0]] or "":.80}"' if "{}" in problem else ""
            others = f" {rows.len() - 1} more row(s) have the same fault." if rows.len() > 1 else ""
            raise DataError(
                f'{self.label}, row {self.row_numbers[rows[0]]}, column "{column}": '
                f"{problem.replace('{}', found, 1)}{others}"
            )

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.cells.columns:
            found[folded(name)].append(name)
            if name.startswith("#"):
                found[folded(name[1:])].append(name)
        return dict(found)


def read_table(
    path: Path, label: str, key: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> TextTable:
    """`key` is a column that the table should have, by which its sheet and header are recognised."""
    with about(label):
        first = None
        for candidate in read_sheets(path, sheet, encoding):
            head = head_of(candidate)
            if (position := header_position(head, key)) is not None:
                return _table(label, candidate, position, head, key)
            if first is None and (position := header_position(head, None)) is not None:
                first = candidate, position, head
        if first is None:
            raise DataError("the file is empty.")
        table = _table(label, *first, key)
        # Messages list a table's columns and are stored, so a patient's row must never pass for its header.
        if key and any(map(_VALUE.search, table.cells.columns)):
            raise DataError(f'there is no column "{key}", or no header. Name the columns in the first row.')
        return table


def _table(label: str, sheet: Sheet, position: int, head: list[list[str]], key: str | None) -> TextTable:
    cells, row_numbers = records_below(sheet, position, head[position], key)
    names = [
        " ".join(name.split()) or f"column {place}" for place, name in enumerate(head[position], start=1)
    ]
    repeated = frozenset(name for name, count in Counter(names).items() if count > 1)
    kept: dict[str, pl.Series] = {}
    for name, written, column in zip(names, head[position], cells, strict=True):
        if written or column.count():
            kept.setdefault(name, column)
    return TextTable(label, pl.DataFrame(kept), row_numbers, sheet.separator, repeated)
