import textwrap

import pytest

from hccdata.clinical.draft import draft_table
from hccdata.errors import DataError

TABLE = """\
Study ID;Name;Date of birth;MRN;Alter #1: "x";Age;Albumin (g/dL);AFP;Surgery date;RFS (months);Recurrence;OS;Death
S1;Secret One;13/01/1950;48213;1;61;4,2;12;25/01/2019;12;Yes;20;1
S2;Secret Two;14/01/1950;48214;2;70;3,9;>1210;26/01/2019;30;No;30;0
"""


def test_a_draft_runs_names_its_doubts_and_lists_nothing_identifying(project):
    draft = draft_table(project.write("a: b.csv", TABLE), "a: b.csv", {})
    project.write("cohorts/main.yaml", "clinical:\n" + textwrap.indent(draft, "  "))
    project.run()
    assert project.rows("select patient_id, age, albumin, afp from clinical order by 1") == [
        ("S1", 61, 42, 12),
        ("S2", 70, 39, 1210),
    ]
    assert project.rows("select outcome, time_days from outcomes where event") == [("recurrence", 365.25)]
    assert project.one("select count(index_date) from patients") == 2
    assert "# death: {time: OS, unit: '?', event: Death}  # the table does not tell unit" in draft
    assert "it has no unit" in draft
    assert not any(word in draft for word in ("Name", "birth", "MRN", "Secret"))


@pytest.mark.parametrize("table", ["patient_id,image\n1,a.nii\n", "Item,Price\nTea,2\n"])
def test_other_tables_are_not_drafted(project, table):
    with pytest.raises(DataError):
        draft_table(project.write("t.csv", table), "t.csv", {})
