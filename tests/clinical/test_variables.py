import pytest
import xlsxwriter

from hccdata.errors import DataError, DefinitionError


def column(*cells, separator="\t"):
    return f"ID{separator}X\n" + "".join(f"P{row:02}{separator}{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("variable", "cells", "expected"),
    [
        ("x: X", ["3,5", "1.210", "1 210,5", "−2", "１２", "1,234"], [3.5, 1210, 1210.5, -2, 12, 1.234]),
        ("x: X", ["3.5", "1,210", "1,210,000.5", ".2", "1.234", "2e3"], [3.5, 1210, 1210000.5, 0.2, 1.234, 2000]),
        ("x: X", ["+", "-", "NA"], ["+", "-", None]),
        ("x: X", ["4", "-", "#DIV/0!"], [4, None, None]),
        ("x: X", ["Male", "male.", "Male", "None"], ["Male", "Male", "Male", "None"]),
        ("x: X", ["<400", ">=400"], ["<400", ">=400"]),
        ("bclc: X", ["0", "0", "A"], ["0", "0", "A"]),
        ("x: {column: X, type: category}", ["1", "2", "3a"], ["1", "2", "3a"]),
        ("afp: {column: X, unit: ng/ml}", [">1210", "< 0.6", "8 ng/mL"], [1210, 0.6, 8]),
        ("albumin: {column: X, unit: g/dl}", ["4.2", "38 g/L", "42"], [42, 38, None]),
        ("bilirubin: {column: X, unit: mg/dL}", ["1", "2"], [17.104, 34.208]),
        ("platelets: {column: X, unit: '×10⁹/l'}", ["150", "150000"], [150, None]),
        ("tumour_size: {column: X, unit: cm}", ["7.4*6.2/8*4.5", "32 x 20 mm", "4*3/dmax=0.3~4.7"], [8, 3.2, 4.7]),
        ("tumor_count: {column: X, values: {many: 4}}", ["1", ">3", "Many"], [1, 4, 4]),
        ("alt: X", ["1", "2", "2"], [1, 2, 2]),
        ("albumin: X", ["4.2", "3.9"], [4.2, 3.9]),
    ],
)  # fmt: skip
def test_cells_are_read_as_they_are_meant(records, variable, cells, expected):
    assert records(column(*cells), f"variables: {{{variable}}}").variables[:, 1].to_list() == expected


@pytest.mark.parametrize(
    ("variable", "cells", "error", "message"),
    [
        ("x: X", ["1,210", "15"], DataError, "row 2.*decimal mark or a thousands mark"),
        ("x: X", ["1", "2", "n.d", "n.d"], DataError, 'row 4, column "X": "n.d" is not a number'),
        ("albumin: {column: X, unit: g/L}", ["38 mmol"], DataError, "not a number"),
        ("alt: X", ["30", "not done", "haemolysed"], DataError, '"not done" is not a number'),
        ("albumin: X", ["38 g/L", "4"], DataError, "has no unit of albumin"),
        ("albumin: {column: X, unit: mm}", ["38"], DefinitionError, "variables.albumin.unit.*g/L, g/dL"),
        ("event: X", ["1"], DefinitionError, "the name is taken"),
    ],
)
def test_doubtful_cells_are_refused(records, variable, cells, error, message):
    with pytest.raises(error, match=message):
        records(column(*cells), f"variables: {{{variable}}}")


def test_a_workbooks_numbers_are_beyond_doubt_beside_text_with_commas(project, records):
    with xlsxwriter.Workbook(project.root / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["ID", "X", "Y"], ["a", 1.234, "25.000"], ["b", "3,5", "1,5"]]):
            sheet.write_row(row, 0, cells)
    assert records(None, "variables: {x: X}").variables["x"].to_list() == [1.234, 3.5]
    with pytest.raises(DataError, match="thousands mark"):
        records(None, "variables: {y: Y}")
    assert records(None, "decimal: comma, variables: {x: X, y: Y}").variables.row(0) == ("a", 1.234, 25000)


def test_the_decimal_mark_can_be_stated(records):
    table = column("1.210", "15", separator=";")
    with pytest.raises(DataError, match="decimal: comma"):
        records(table, "variables: {x: X}")
    assert records(table, "decimal: comma, variables: {x: X}").variables["x"].to_list() == [1210, 15]


@pytest.mark.parametrize("afp", ["X", "{column: X, unit: ng/mL}"])
def test_codes_under_a_vocabulary_name_are_kept_and_enter_no_score(records, afp):
    others = "tumor_size: {sql: '3', unit: cm}, tumor_count: {sql: '1'}"
    found = records(column(*"12" * 10), f"variables: {{afp: {afp}, {others}}}")
    assert set(found.variables["afp"]) == {1, 2}
    assert "up_to_seven" in found.variables.columns
    assert "afp_model" not in found.variables.columns
    assert any("look like codes" in notice.message for notice in found.notices)


def test_timing_follows_names_columns_and_expressions(records):
    found = records(
        "ID,Age,Pathologic stage,Edmondson,T,E\n1,60,II,3,5,1\n",
        "outcomes: {death: {time: T, unit: days, event: E}}, variables: {age: Age, stage: Pathologic stage, "
        "grade: {column: Edmondson, known: before_treatment}, late: {sql: stage = 'II' and age > 1}, months: T}",
    )
    assert {one.name for one in found.columns if one.known == "after_treatment"} == {
        "stage",
        "late",
        "months",
    }


def test_microvascular_invasion_is_known_by_its_values(records):
    assert records(column("None", "Micro"), "variables: {invasion: X}").columns[0].known == "after_treatment"


def test_an_index_date_may_stand_on_one_of_a_patients_rows(records):
    table, keys = "ID,L,Day\n1,a,2019-04-03\n1,b,\n", "lesion: L, index_date: Day"
    assert str(records(table, keys).details["index_date"].item()) == "2019-04-03"
    with pytest.raises(DataError, match='another "index_date"'):
        records(table + "1,c,2019-05-03\n", keys)


def test_repeated_rows_must_agree(records):
    table = "ID,Age,Sample\n1,60,a\n1,60.0,b\n"
    assert records(table, "variables: {age: Age}").variables.rows() == [("1", 60)]
    with pytest.raises(DataError, match=r'row 3.*"1" is also in row 2, with another "sample"'):
        records(table, "variables: {sample: Sample}")


def test_a_patient_gets_the_highest_number_and_the_largest_lesions_category(records):
    found = records(
        "ID,L,Size,Lobe,ADC\n1,a,20,left,9\n1,b,45,right,7\n",
        "lesion: L, variables: {lobe: Lobe, adc: ADC, tumor_size: {column: Size, unit: mm}, big: {sql: tumor_size > 3}}",
    )
    assert found.variables["tumor_size", "lobe", "adc", "big"].rows() == [(4.5, "right", 9, True)]
    assert found.lesion_variables["lesion", "big"].rows() == [("a", False), ("b", True)]


@pytest.mark.parametrize(("unit", "is_doubted"), [("cm", True), ("mm", False)])
def test_a_unit_against_the_header_is_reported(records, unit, is_doubted):
    found = records("ID,Size (mm)\n1,25\n", f"variables: {{tumor_size: {{column: Size (mm), unit: {unit}}}}}")
    assert any("header says mm" in notice.message for notice in found.notices) == is_doubted
