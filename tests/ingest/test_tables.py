import datetime
import gzip
import io

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from hccdata.errors import DataError
from hccdata.ingest import table_files
from hccdata.ingest.tables import read_table

CLEAN = "ID,Età,Bilirubin (µmol/L)\n007,61,12.5\n08,,9\n"
ROWS = [("007", "61", "12.5"), ("08", None, "9")]
HEADER, FIRST, SECOND = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t", "t.csv", **options)

    return read


def workbook(fill):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        fill(book)
    return content.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("12.5", '"12.5\xa0"'),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "title": "Resections,,\nExported by,Lab,\n\n" + CLEAN,
    "comments": f'# a "comment, with, commas\n#STRING,NUMBER,NUMBER\n{HEADER}\n{FIRST}\n# checked\n{SECOND}',
    "empty rows": f"\n{HEADER}\n\n{FIRST}\n,,\n  \n{SECOND}\n\n",
    "units": f"{HEADER}\n,years,µmol/L\n{FIRST}\n{SECOND}\n",
    "joined exports": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "total and footnote": CLEAN + "Total,61,21.5\n\n* measured before surgery\n",
}


@pytest.mark.parametrize("key", [None, "id"])
@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_text_as_people_save_it(read, content, key):
    table = read(content, key=key)
    assert (table.cells.columns, table.cells.rows()) == (HEADER.split(","), ROWS)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    assert read('Title\nID,Note\n1,"two\nlines"\n\n2,5" wide\n').row_numbers.to_list() == [3, 5]


def test_a_patient_without_values_is_no_row_of_units(read):
    assert read("Note,ID,Age\n,A,NA\n,B,60\n", key="ID").cells["ID"].to_list() == ["A", "B"]


def test_a_column_is_found_however_it_is_typed(read):
    table = read("#Patient_ID,Time – days,AFP,AFP\n1,2,3,4\n", key="patient id")
    assert [table.column(name)[0] for name in ("patient id", "time - DAYS")] == ["1", "2"]
    with pytest.raises(DataError, match='two columns are called "AFP"'):
        table.column("AFP")


@pytest.mark.parametrize("text", ["−1.5", "a×b °C", "é", "年龄"])
def test_utf_8_is_never_taken_for_another_encoding(read, text):
    assert read(f"ID,X\n1,{text}\n").cells["X"].item() == text


def test_another_encoding_can_be_named(read):
    assert read("编号,年龄\n1,60\n".encode("gbk"), encoding="gb18030").cells.columns == ["编号", "年龄"]


def test_a_workbook_keeps_its_numbers_dates_and_merged_cells(read):
    def fill(book):
        book.add_worksheet("About").write_row(0, 0, ["Study", "Resections"])
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["ID", "Day", "Value"])
        sheet.merge_range(3, 1, 4, 1, "007")
        sheet.write_datetime(3, 2, datetime.date(2019, 4, 3), book.add_format({"num_format": "mm/dd/yy"}))
        sheet.write_column(3, 3, [1.234567890123e-12, 12345678901])

    table = read(workbook(fill), key="ID")
    assert table.cells.rows() == [("007", "2019-04-03", "1.234567890123e-12"), ("007", None, "12345678901")]
    assert table.row_numbers.to_list() == [4, 5]


def test_parquet(read):
    content = io.BytesIO()
    pl.read_csv(CLEAN.encode(), infer_schema=False).cast({"Età": int}).write_parquet(content)
    assert read(content.getvalue()).cells.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (CLEAN + "9,70,3,5\n", "row 4 has 4 cells, where the header has 3"),
        (CLEAN + "9,70", "row 4 has 2 cells"),
        (CLEAN.replace("61", '"61'), "quotation mark in row 2"),
        (CLEAN.replace("61", '"61') + '9,70",3\n', "quotation mark in row 2"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1 and no more", "damaged"),
        (bytes(range(256)), "not a table"),
    ],
)
def test_a_broken_file_is_refused_by_name(read, content, message):
    with pytest.raises(DataError, match=f"t.csv: .*{message}"):
        read(content)


def test_tables_past_the_limits_are_refused(read, monkeypatch):
    with pytest.raises(DataError, match="1,048,576 rows of 16,384 columns are over the limit"):
        read(workbook(lambda book: book.add_worksheet().write("XFD1048576", "stray")))
    with pytest.raises(DataError, match="100,002 columns are over the limit"):
        read("a" + "," * 100_001)
    monkeypatch.setattr(table_files, "MAX_BYTES", 10_000)
    for content in (CLEAN * 1000, gzip.compress(CLEAN.encode() * 1000)):
        with pytest.raises(DataError, match="over the limit"):
            read(content)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.text("ab é,;\t\"'|1.", min_size=1).map(str.strip).filter(bool), min_size=2),
    st.sampled_from(",;\t"),
)
def test_what_polars_writes_is_read_back(tmp_path_factory, notes, separator):
    written = pl.DataFrame({"ID": [f"P{number}" for number in range(len(notes))], "Note": notes, "Age": "60"})
    path = tmp_path_factory.mktemp("table") / "t.csv"
    written.write_csv(path, separator=separator)
    assert read_table(path, "t.csv").cells.equals(written)
