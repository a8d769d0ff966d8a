"""Opens delimited text, workbooks and Parquet as rows of text, within limits that protect memory."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import polars as pl

from hccdata.errors import DataError, suggestion

MAX_BYTES = 10**9
MAX_CELLS = 100_000_000
MAX_WORKBOOK_CELLS = 30_000_000
MAX_COLUMNS = 100_000

# On a tie the first wins: commas stand inside numbers and names far more often than the others do.
_SEPARATORS = "\t;,|"
# A cell that is a number gets a fourth place, so that nobody takes its point for a thousands mark.
_THREE_PLACES = r"^(-?[1-9]\d{0,2}\.\d{3})$"
_NEXT_CELL, _NEXT_ROW = "\x1f", "\x1e"


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame
    """Text, in columns named by position. Every row of the file is there, so that row numbers hold."""
    separator: str | None = None
    """None where the format itself knows what is a cell."""
    lengths: pl.Series | None = None
    """In delimited text, how many cells each row has."""


def read_sheets(path: Path, sheet: str | None = None, encoding: str | None = None) -> Iterator[Sheet]:
    """The named sheet, or each visible one in turn. A file's content decides its format, not its name."""
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            signature = file.read(4)
        if signature == b"PAR1":
            yield _parquet(path)
        elif signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield from _workbook(path, sheet)
        else:
            is_zipped = signature.startswith(b"\x1f\x8b")
            yield _delimited(_as_utf8(_gunzip(path) if is_zipped else path.read_bytes(), encoding))
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pl.exceptions.PolarsError):
        raise DataError("the file is damaged or cut short. Copy or save it again.") from None
    except OSError as error:
        raise DataError(f"cannot be read: {error.strerror or error}.") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"over the limit of {MAX_BYTES / 1e9:g} GB for a table, unpacked. Split it.")


def _check_shape(rows: int, columns: int, most_cells: int) -> None:
    # A row costs about as much memory as ten cells.
    if columns > MAX_COLUMNS or rows * max(columns, 10) > most_cells:
        raise DataError(
            f"{rows:,} rows of {columns:,} columns are over the limit of {most_cells:,} cells, "
            f"{most_cells // 10:,} rows or {MAX_COLUMNS:,} columns. Split the table, or delete stray cells."
        )


def _gunzip(path: Path) -> bytes:
    with gzip.open(path) as file:
        # Measured before it is kept, so that a refusal takes no memory.
        _check_size(file.seek(MAX_BYTES + 1))
        file.seek(0)
        return file.read()


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    """With every line ending in a line feed."""
    from bs4.dammit import UnicodeDammit

    # The first that fits. Detection by statistics takes some valid UTF-8 for a Windows encoding.
    decoded = UnicodeDammit(content or b"\n", user_encodings=[encoding or "utf-8", "cp1252"])
    text = decoded.unicode_markup or "\n"
    if decoded.contains_replacement_characters or any(one in text for one in ("\0", _NEXT_CELL, _NEXT_ROW)):
        raise DataError(
            "not a table that can be read. Save it as CSV UTF-8 or xlsx, or name its encoding, "
            "as in `encoding: gb18030`."
        )
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).encode()


def _delimited(content: bytes) -> Sheet:
    separator = _separator(content[:2_000_000].decode(errors="ignore"))
    _check_shape(content.count(b"\n"), 1, MAX_CELLS)
    records, lengths = io.BytesIO(), []
    for record in _records(content, separator):
        records.write(record + _NEXT_ROW.encode())
        lengths.append(record.count(_NEXT_CELL.encode()) + 1)
    del content
    _check_shape(len(lengths), max(lengths), MAX_CELLS)
    cells = pl.read_csv(
        records.getvalue(),
        has_header=False,
        schema=dict.fromkeys(_positions(max(lengths)), pl.String),
        missing_columns="insert",
        separator=_NEXT_CELL,
        eol_char=_NEXT_ROW,
        quote_char=None,
    )
    return Sheet(cells.rechunk(), separator, pl.Series(lengths))


def _positions(count: int) -> list[str]:
    return [str(position) for position in range(count)]


def _separator(text: str) -> str:
    """The one that gives most of the first rows the same number of cells."""
    unquoted = re.sub(r'"[^"]*"', "", text)
    lines = [line for line in unquoted.splitlines()[:100] if not line.startswith("# ")]

    def agreeing_rows(separator: str) -> int:
        return max(Counter(line.count(separator) for line in lines if separator in line).values(), default=0)

    return max(_SEPARATORS, key=agreeing_rows)


def _records(content: bytes, separator: str) -> Iterator[bytes]:
    """The rows without quotes. Polars is the faster reader, but only `csv` bears with marks as people type them."""
    lines = io.BytesIO(content)
    for number, line in enumerate(lines, start=1):
        if b'"' not in line or line.startswith(b"# "):
            yield line.replace(separator.encode(), _NEXT_CELL.encode())
            continue
        # The reader takes further lines only while a quoted cell is open, so only such a cell gets the NUL.
        following = chain(map(bytes.decode, chain([line], lines)), "\0")
        try:
            cells = next(csv.reader(following, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = ["\0"]
        # A stray mark that a later one happens to close would hide the rows between them in one cell.
        hidden = (part for cell in cells if "\n" in cell for part in cell.split("\n")[1:])
        if cells[-1].endswith("\0") or any(part.count(separator) >= len(cells) - 1 > 1 for part in hidden):
            raise DataError(f"a quotation mark in row {number} is not closed. Close it, or remove it.")
        yield _NEXT_CELL.join(cells).encode()


def _parquet(path: Path) -> Sheet:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    _check_shape(scan.select(pl.len()).collect().item(), len(schema), MAX_CELLS)
    if nested := [name for name, dtype in schema.items() if dtype.is_nested()]:
        raise DataError(f'column "{nested[0]}" holds lists. Save it as one column per value.')
    fractions = pl.selectors.float() | pl.selectors.decimal()
    text = scan.with_columns(fractions.cast(pl.String).str.replace(_THREE_PLACES, "${1}0")).cast(pl.String)
    cells = pl.concat([pl.DataFrame({name: [name] for name in schema}), text.collect()])
    cells.columns = _positions(cells.width)
    return Sheet(cells)


def _workbook(path: Path, chosen: str | None) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        _check_workbook(path)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        if chosen and chosen not in book.sheet_names:
            raise DataError(f'there is no sheet "{chosen}". {suggestion(chosen, book.sheet_names)}')
        visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
        for name in [chosen] if chosen else visible:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            # A cell merged downwards, such as a patient's beside their lesions, holds for each of its rows.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            yield Sheet(pl.DataFrame(dict(zip(map(str, count()), zip(*rows, strict=True), strict=False))))
    except CalamineError as error:
        raise DataError(f"not a workbook that can be opened ({error}). Save it as xlsx or CSV.") from None


def _check_workbook(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far from the rest could exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(entry.file_size for entry in archive.infolist()))
        for name in (name for name in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)):
            rows = columns = 0
            with archive.open(name) as file:
                while chunk := file.read(1 << 24):
                    filled = re.findall(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>', chunk) or [(b"A", b"0")]
                    last = max(
                        {letters for letters, _ in filled}, key=lambda letters: (len(letters), letters)
                    )
                    column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[::-1]))
                    rows, columns = max(rows, int(filled[-1][1])), max(columns, column)
                    _check_shape(rows, columns, MAX_WORKBOOK_CELLS)


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return re.sub(_THREE_PLACES, r"\g<1>0", repr(cell).removesuffix(".0"))
