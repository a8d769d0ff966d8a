"""Reads a table as text, so that nothing is lost before its meaning is known."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from hccdata.errors import DataError, suggestion


@dataclass(frozen=True)
class TextTable:
    label: str
    """The file, as messages name it."""
    cells: pl.DataFrame
    """Stripped text, with blank cells as null."""
    row_numbers: pl.Series
    """Each row's number as a spreadsheet shows it."""

    def has(self, name: str) -> bool:
        return _folded(name) in map(_folded, self.cells.columns)

    def column(self, name: str) -> pl.Series:
        """The column of that name, whatever its letter case and spacing."""
        if name in self.cells.columns:
            return self.cells[name]
        for header in self.cells.columns:
            if _folded(header) == _folded(name):
                return self.cells[header]
        raise DataError(f'{self.label}: there is no column "{name}". {suggestion(name, self.cells.columns)}')

    def filter(self, keep: pl.Series) -> "TextTable":
        return TextTable(self.label, self.cells.filter(keep), self.row_numbers.filter(keep))

    def refuse(self, wrong: pl.Series, column: str, problem: str) -> None:
        """Stops at the first row that is `wrong`. In `problem`, {} stands for the cell's text."""
        if (rows := wrong.fill_null(False).arg_true()).len():
            found = f'"{self.column(column)[rows[0]] or ""}"'
            others = f" {rows.len() - 1} more row(s) have the same fault." if rows.len() > 1 else ""
            raise DataError(
                f'{self.label}, row {self.row_numbers[rows[0]]}, column "{column}": '
                f"{problem.replace('{}', found, 1)}{others}"
            )


def read_table(path: Path, label: str) -> TextTable:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise DataError(f"{label}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{label}: not UTF-8 text. Save it as CSV UTF-8.") from None
    delimiter = max(",\t;", key=text.partition("\n")[0].count)
    numbered = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter), start=1)
    rows = {
        number: [cell.strip() or None for cell in row] for number, row in numbered if "".join(row).strip()
    }
    if not rows:
        raise DataError(f"{label}: the file is empty.")
    header = [name or f"column {position}" for position, name in enumerate(rows.pop(min(rows)), start=1)]
    if repeated := {name for name in header if header.count(name) > 1}:
        raise DataError(f'{label}: two columns are called "{min(repeated)}". Rename one.')
    for number, row in rows.items():
        if len(row) != len(header):
            raise DataError(f"{label}, row {number}: {len(row)} cells, where the header has {len(header)}.")
    cells = pl.DataFrame(list(rows.values()), schema=dict.fromkeys(header, pl.String), orient="row")
    return TextTable(label, cells, pl.Series(list(rows), dtype=pl.Int64))


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
