import re

import pytest

from hccdata.errors import DataError, DefinitionError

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


def test_every_key_of_a_clinical_table_together(project):
    project.write(
        "cohorts/main.yaml",
        """
        site: Bologna
        clinical:
          - file: clinical.csv
            patient_id: Patient ID
            where: {Tissue Type: Tumor}
            index_date: Surgery date
            missing: [n.d]
            variables:
              age: Age
              afp: {column: AFP, unit: ng/mL}
              afp_high: {sql: afp >= 400}
              grade: {column: Edmondson, known: after_treatment}
            outcomes:
              recurrence: {time: RFS, unit: months, event: Status,
                           event_values: [Recurred], no_event_values: [Free], competing_values: [Died]}
              mvi: {event: MVI, event_values: [M1, M2], no_event_values: [M0]}
        """,
    )
    project.write(
        "clinical.csv",
        """\
        patient id;Tissue Type;Surgery date;Age;AFP;Edmondson;RFS;Status;MVI
        01;Tumor;03.04.2019;61;>1210;III;12;Recurred;M2
        01;Normal;03.04.2019;61;3;n.d;12;Recurred;M0
        02;tumor;n.d;70;3,5;II;6,0;Free;M0
        """,
    )
    project.run()
    assert project.rows(
        "select patient_id, site, index_date::text, afp, afp_high, grade "
        "from patients join clinical using (patient_id) order by 1"
    ) == [("01", "Bologna", "2019-04-03", 1210, True, "III"), ("02", "Bologna", None, 3.5, False, "II")]
    assert project.rows(
        "select outcome, time_days, event from outcomes where patient_id = '02' order by 1"
    ) == [
        ("mvi", None, False),
        ("recurrence", 182.625, False),
    ]


def test_a_table_without_ids_is_told_how_to_go_on(project):
    project.write("t.csv", "Age,2019\n61,1\n70,0\n")
    project.write("cohorts/main.yaml", "clinical: {file: t.csv, variables: {age: Age}}")
    with pytest.raises(DefinitionError, match=r"`patient_id: \(row number\)`"):
        project.run()
    project.write(
        "cohorts/main.yaml", "clinical: {file: t.csv, patient_id: (row number), variables: {age: Age}}"
    )
    project.run()
    assert project.rows("select patient_id, age from clinical order by 1") == [("1", 61), ("2", 70)]
