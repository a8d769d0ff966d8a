import re

import pytest

from hccdata.errors import DataError

COHORT = """
clinical:
  - file: clinical.csv
    patient_id: ID
    missing: [n.d]
    variables: {age: Age, invasion: Invasion}
    outcomes:
      recurrence: {time: RFS, unit: months, event: Status, event_values: Recurred, no_event_values: Free, competing_values: Died}
"""
TABLE = "ID,Name,Age,Invasion,RFS,Status\n007,Secret,61,None,12,Recurred\n08,Secret,NA,Micro,6,died\n9,Secret,70,?,n.d,Free\n"


def test_listed_columns_enter_with_their_gaps(project):
    project.write("cohorts/main.yaml", COHORT)
    project.write("clinical.csv", TABLE)
    project.run()
    assert project.rows("select patient_id, age, invasion from clinical order by 1") == [
        ("007", 61, "None"),
        ("08", None, "Micro"),
        ("9", 70, None),
    ]
    assert "Name" not in project.sql("from clinical").columns
    assert project.rows("select patient_id, time_days, event, competing from outcomes order by 1") == [
        ("007", 365.25, True, False),
        ("08", 182.625, False, True),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("12,Rec", "twelve,Rec", 'clinical.csv, row 2, column "RFS": "twelve" is not a number.'),
        ("12,Rec", "-12,Rec", 'row 2, column "RFS": "-12" is a negative time'),
        ("Free", "Lost", 'row 4, column "Status": "Lost" is in no list'),
        ("\n9,", "\n08,", 'row 4, column "ID": "08"'),
        ("Age", "Aged", 'no column "Age". Did you mean "Aged"?'),
    ],
)
def test_a_faulty_table_is_refused_and_shows_in_failures(project, old, new, message):
    project.write("cohorts/main.yaml", COHORT)
    project.write("clinical.csv", TABLE.replace(old, new))
    with pytest.raises(DataError, match=re.escape(message)):
        project.run()
    assert message in project.one("select message from failures where step = 'clinical'")
