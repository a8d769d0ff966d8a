import datetime

import numpy as np
import polars as pl
import pytest

from hccdata.errors import DataError, DefinitionError
from hccdata.models.feature_rows import FeatureTable, side_by_side
from hccdata.steps import graph
from hccdata.steps.training_sets import ROWS, TrainingSet
from hccdata.workspace.study_rows import StudyRows
from tests.support import FIRST_ORDER, GRID, ball, write_image

COHORT = """
site: Default
clinical:
  - {file: patients.csv, patient_id: ID, index_date: Surgery, site: Centre, variables: {age: Age},
     outcomes: {relapse: {event: R}}}
  - file: lesions.csv
    patient_id: ID
    lesion: L
    variables: {tumor_size: {column: Size, unit: cm}, invaded: MVI}
    outcomes:
      mvi: {event: MVI, event_values: [M1, M2], no_event_values: M0}
      mvi_grade: {event: MVI, classes: [M0, M1, M2]}
feature_tables: {old: {file: old.csv, patient_id: ID}}
"""
FEATURES = """\
ID,Lesion,Phase,Reader,Date,original_shape_MeshVolume,f
A,1,Arterial,r1,2019-01-01,10,1
A,1,Arterial,r1,2019-03-01,10,2
A,1,Arterial,r2,2019-03-01,10,3
A,1,Arterial,r1,2019-04-10,10,99
A,2,Arterial,r1,2019-03-01,30,6
A,2,Portal,r1,2019-03-01,30,7
B,1,Arterial,r1,2019-03-01,10,8
C,1,Arterial,r1,2019-05-01,10,99
"""


@pytest.fixture
def rows(project):
    project.write("cohorts/main.yaml", COHORT)
    project.write(
        "patients.csv",
        "ID,Surgery,Centre,Age,R\nA,2019-04-10,North,60,1\nB,2019-04-10,,70,0\nC,2019-04-10,,50,0\n",
    )
    project.write("lesions.csv", "ID,L,Size,MVI\nA,1,2,M2\nA,2,4,M0\nB,1,3,M0\nC,1,1,M1\n")
    project.write("old.csv", FEATURES)

    def build(study, features="[clinical, old]"):
        project.write("studies/s.yaml", f"{{train_on: main, features: {features}, {study}}}")
        context = project.context()
        for step in graph.ingest_steps(context.workspace) + TrainingSet("s").upstream(context.workspace):
            step.run(context, "main")
        return context.store.read(TrainingSet("s").run(context, "main").snapshot, ROWS)

    return build


def test_a_patient_has_the_last_scan_before_treatment_and_any_lesions_event(project, rows):
    assert rows("outcome: mvi")[
        "patient_id", "cohort_site", "event", "tumor_size", "old.arterial.f", "old.portal.f"
    ].rows() == [
        ("A", "North", True, 4, 6, 7),
        ("B", "Default", False, 3, 8, None),
    ]
    assert project.rows("select patient_id, reason from exclusions") == [
        ("C", 'no "old" scan in the window before treatment')
    ]


def test_lesions_have_their_own_variables_and_outcomes(rows):
    found = rows("outcome: mvi_grade, unit: lesion")
    assert found["patient_id", "lesion", "class", "age", "tumor_size", "old.arterial.f"].rows() == [
        ("A", "1", "M2", 60, 2, 2),
        ("A", "2", "M0", 60, 4, 6),
        ("B", "1", "M0", 70, 3, 8),
    ]
    assert set(found["index_date"]) == {datetime.date(2019, 4, 10)}
    assert rows("outcome: relapse, unit: lesion")["event"].to_list() == [True, True, False]


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ("lesions: mean", [4, 8]),
        ("lesions: volume_weighted", [5, 8]),
        ("lesions: mean, reader: [r2, r1]", [4.5, 8]),
        ("reader: r2", [3]),
        ("missing_phases: exclude", [6]),
        ("predict_at: after_treatment", [6, 8]),
    ],
)
def test_the_studys_choices(rows, study, expected):
    assert rows(f"outcome: relapse, {study}")["old.arterial.f"].to_list() == expected


@pytest.mark.parametrize(
    ("study", "kept", "left_out"),
    [
        ("include: {small: tumor_size <= 3}", [("B", None), ("C", None)], [("A", None, 'not "small"')]),
        (
            "unit: lesion, include: {small: tumor_size <= 3, old: Age > 55}",
            [("A", "1"), ("B", "1")],
            [("A", "2", 'not "small"'), ("C", "1", 'not "old"')],
        ),
        (
            "include: {seen: '\"old.portal.f\" > 0', north: site = 'North' or age > 55}",
            [("A", None)],
            [("B", None, 'no data for "seen"'), ("C", None, 'not "north"')],
        ),
    ],
)
def test_a_studys_rules_leave_out_patients_or_lesions(project, rows, study, kept, left_out):
    found = rows(f"outcome: mvi, {study}", "old" if "old." in study else "clinical")
    assert found["patient_id", "lesion"].rows() == kept
    assert project.rows("select patient_id, lesion, reason from exclusions order by all") == left_out


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("milan", "key include.r: .* score milan. It needs .*tumor_count.*`include: {r: false}`"),
        ("event", 'there is no variable "event"'),
        ("age", "must be true or false"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_refused(rows, rule, message):
    with pytest.raises(DefinitionError, match=message):
        rows(f"outcome: mvi, include: {{r: {rule}}}")


def test_a_variable_from_the_outcomes_column_is_never_a_feature(rows):
    assert "invaded" in rows("outcome: relapse, predict_at: after_treatment").columns
    assert "invaded" not in rows("outcome: mvi, predict_at: after_treatment").columns


@pytest.mark.parametrize(
    ("study", "message"),
    [("outcome: mvi_grade", "several classes"), ("outcome: mvi, reader: r3", "no masks by")],
)
def test_choices_that_cannot_be_met(rows, study, message):
    with pytest.raises(DefinitionError, match=message):
        rows(study)


def test_a_follow_up_scan_stays_out(project, rows):
    for name, level in (("before", 50), ("after", 900)):
        write_image(project.root / f"{name}.nii.gz", np.full(GRID.shape, level, np.int16))
    write_image(project.root / "mask.nii.gz", ball())
    scans = "A,before.nii.gz,mask.nii.gz,25/03/2019,GE,X1\nA,after.nii.gz,mask.nii.gz,25/06/2019,GE,X2\n"
    project.write("images.csv", "patient_id,image,mask,date,manufacturer,scanner_model\n" + scans)
    project.write("cohorts/main.yaml", COHORT + "images: images.csv")
    project.write("features/basic.yaml", FIRST_ORDER)
    found = rows("outcome: relapse", "basic")
    assert found["basic.tumor.original_firstorder_Mean", "image_scanner"].rows() == [(50, "GE X1")]


def add_hospital(project, name, albumin, seed, sexes=("F", "M"), scale=1):
    random = np.random.default_rng(seed)
    level = random.normal(38, 4, 40).round()
    table = {
        "ID": range(40),
        "Alb": level / scale,
        "Sex": random.choice(sexes, 40),
        "E": level + random.normal(0, 2, 40) < 38,
    }
    pl.DataFrame(table).write_csv(project.root / f"{name}.csv")
    project.write(
        f"cohorts/{name}.yaml",
        f"clinical: {{file: {name}.csv, patient_id: ID, variables: {{sex: Sex, {albumin}}}, outcomes: {{e: {{event: E}}}}}}",
    )


@pytest.fixture
def trained(project):
    add_hospital(project, "main", "albumin: {column: Alb, unit: g/L}", seed=0)
    study = "{train_on: main, external: other, outcome: e, features: clinical, learners: logistic, validation: {repeats: 1}}"
    project.write("studies/s.yaml", study)


def test_a_model_gets_the_units_and_spellings_that_it_learnt(project, trained):
    risks = "select risk from predictions where cohort = 'other' order by patient_id"
    add_hospital(project, "other", "albumin: {column: Alb, unit: g/L}", seed=1)
    project.run("other")
    expected = project.rows(risks)
    add_hospital(project, "other", "albumin: {column: Alb, unit: g/dL}", seed=1, sexes=("f", "m"), scale=10)
    project.run("other")
    assert project.rows(risks) == expected
    assert len(set(expected)) > 5


@pytest.mark.parametrize(
    ("albumin", "sexes", "error", "message"),
    [
        ("albumin: Alb", "FM", DefinitionError, "in g/L, but .* no stated unit"),
        ("alb: {column: Alb, unit: g/L}", "FM", DefinitionError, "The model needs albumin"),
        ("albumin: {column: Alb, unit: g/L}", "WH", DataError, 'learnt "sex" as F, M'),
    ],
)
def test_a_model_is_refused_other_units(project, trained, albumin, sexes, error, message):
    add_hospital(project, "other", albumin, seed=1, sexes=list(sexes))
    with pytest.raises(error, match=message):
        project.run("other")


def test_a_phase_that_no_scored_patient_has_is_a_gap(project, trained):
    add_hospital(project, "other", "albumin: {column: Alb, unit: g/L}", seed=1)
    study = project.root / "studies/s.yaml"
    study.write_text(study.read_text().replace("features: clinical", "features: old"))
    for name, phases in (("main", ["arterial", "portal"]), ("other", ["arterial"])):
        rows = pl.read_csv(project.root / f"{name}.csv").join(pl.DataFrame({"phase": phases}), how="cross")
        rows.select("ID", "phase", f="Alb").write_csv(project.root / f"{name}_old.csv")
        with (project.root / f"cohorts/{name}.yaml").open("a") as file:
            file.write(f"\nfeature_tables: {{old: {{file: {name}_old.csv, patient_id: ID}}}}")
    scored = project.context().store.read(project.run("other")["predictions/s"].snapshot, ROWS)
    assert (scored["old.arterial.f"].count(), scored["old.portal.f"].count()) == (40, 0)


def test_an_embedding_becomes_columns():
    embedding = pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Float32, 2))
    rows = pl.DataFrame({"patient_id": ["A", "B"], "e": embedding})
    table = FeatureTable("deep", rows, pl.DataFrame({"feature": ["e"], "known": ["before_treatment"]}))
    [(_, block)] = side_by_side(table, rows, StudyRows(outcome="o", features=["deep"]))
    assert block["deep.e_0", "deep.e_1"].rows() == [(1, 2), (3, 4)]


def test_a_lab_after_treatment_leaves_the_model_as_it_is(project, trained):
    add_hospital(project, "other", "albumin: Alb", seed=1)
    table = pl.read_csv(project.root / "main.csv").with_columns(Surgery=pl.lit("2019-04-10"))
    table.write_csv(project.root / "main.csv")
    project.write(
        "cohorts/main.yaml",
        """
        clinical: {file: main.csv, patient_id: ID, index_date: Surgery, outcomes: {e: {event: E}}}
        labs: {file: labs.csv, patient_id: ID, date: Day, variables: {marker: Alb}}
        """,
    )
    before = table.select("ID", "Alb", Day=pl.lit("2019-04-01"))
    telling = table.select("ID", Alb=pl.col("E") * 1000.0, Day=pl.lit("2019-04-10"))
    for labs in (before, pl.concat([before, telling])):
        labs.write_csv(project.root / "labs.csv")
        project.run()
    assert project.one("select count(*) from snapshots where name = 'clinical'") == 2
    assert project.one("select count(*) from models") == 1
