import pytest

from hccdata.cli.launch import launch
from hccdata.errors import DataError, DefinitionError, HccdataError
from hccdata.steps import graph
from hccdata.steps.dagster_names import MAIN_JOB
from hccdata.steps.status import statuses
from tests.support import FIRST_ORDER

SMALL = """
clinical:
  file: {0}.csv
  patient_id: ID
  variables:
    age: Age
    tumor_size: {{column: Size, unit: {1}}}
    tumor_count: N
    macrovascular_invasion: {{sql: false}}
    extrahepatic_spread: {{sql: false}}
site: {0}
feature_tables: {{old: {{file: {0}.csv, patient_id: ID}}}}
"""


@pytest.fixture
def hospitals(project):
    project.write("resection.csv", "ID,Age,Size,N\n001,60,4,1\n002,17,9,1\n003,70,4,2\n")
    project.write("ablation.csv", "ID,Age,Size,N\n001,55,25,3\n002,,20,1\n")
    project.write("cohorts/resection.yaml", SMALL.format("resection", "cm"))
    project.write("cohorts/ablation.yaml", SMALL.format("ablation", "mm"))
    project.write(
        "cohorts/small.yaml", "from: [resection, ablation]\ninclude: {adult: age >= 18, within Milan: milan}"
    )


def test_rules_choose_among_sources_that_are_brought_up_to_date(project, hospitals):
    finished = project.cli("run", "small")
    assert finished.status == 0, finished.err
    assert "within Milan" in finished.out
    assert project.rows(
        "select patient_id, site, tumor_size, Size from patients join clinical using (cohort, patient_id) "
        "join features.old using (cohort, patient_id) where cohort = 'small' order by 1"
    ) == [("ablation/001", "ablation", 2.5, 25), ("resection/001", "resection", 4, 4)]
    assert project.rows("select rule, excluded, undecided, remaining from inclusion order by position") == [
        ("adult", 2, 1, 3),
        ("within Milan", 1, 0, 2),
    ]
    project.write("ablation.csv", "ID,Age,Size,N\n001,55,25,3\n002,40,20,1\n")
    states = {one.cohort: one.state for one in statuses(project.context()) if one.step == "patients"}
    assert states == {"resection": "current", "ablation": "stale", "small": "stale"}
    project.run("small")
    assert project.one("select count(*) from patients where cohort = 'small'") == 3


def test_a_dagster_run_of_a_drawn_cohort_alone_ingests_its_sources(project, hospitals):
    context = project.context()
    steps = graph.ingest_steps(context.workspace)
    assert launch(context, MAIN_JOB, "small", steps).succeeded
    assert project.one("select count(*) from patients where cohort = 'small'") == 2
    project.write("ablation.csv", "ID,Age,Size,N\nTWICE,55,25,3\nTWICE,40,20,1\n")
    assert not launch(context, MAIN_JOB, "small", steps).succeeded
    messages = dict(project.rows("select cohort, message from failures where step = 'clinical'"))
    assert "TWICE" in messages["ablation"]
    assert 'of cohort "ablation", which failed' in messages["small"]
    kept = (file for file in (project.root / "dagster_home").rglob("*") if file.is_file())
    assert not any(b"TWICE" in file.read_bytes() for file in kept)


def test_a_patient_who_is_reached_twice_counts_once(project, hospitals):
    project.write("cohorts/all.yaml", "from: [small, resection]")
    project.run("all")
    assert project.one("select list(patient_id order by patient_id) from clinical where cohort = 'all'").to_list() == [
        "ablation/001", "resection/001", "resection/002", "resection/003",
    ]  # fmt: skip


def test_scans_and_features_are_inherited_and_nothing_is_computed_again(project):
    project.write("features/basic.yaml", FIRST_ORDER)
    project.add_cohort(patients=4)
    project.write("cohorts/some.yaml", "from: main\ninclude: {known: patient_id != 'main/P002'}")
    project.run()
    features = project.run("some")["features/basic"]
    assert (features.computed, features.reused) == (0, 3)
    for view in ("patients", "clinical", "outcomes", "images", "masks", "features.basic"):
        found = project.rows(f"select patient_id from {view} where cohort = 'some' order by 1")
        assert found == [("main/P000",), ("main/P001",), ("main/P003",)]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("small", "from: resektion", 'Did you mean "resection"'),
        ("ablation", "from: small", "a circle"),
        ("small", "{from: resection, images: a.csv}", "no files of its own"),
        ("small", "{from: resection, include: {old: age}}", "include.old: a rule must be true or false"),
        ("small", "{from: resection, include: {a: albi < 0}}", "needs the variables albumin, bilirubin"),
        ("small", "{from: resection, include: {a: age > 99}}", '"a" excludes 3'),
        (
            "ablation",
            SMALL.format("ablation", "~"),
            '"tumor_size" is a number in no stated unit in "ablation"',
        ),
    ],
)
def test_a_cohort_that_cannot_be_drawn_says_why(project, hospitals, file, text, message):
    project.write(f"cohorts/{file}.yaml", text)
    with pytest.raises(HccdataError, match=message):
        project.run("small")


def test_ids_that_lost_their_zeros_are_not_taken_for_other_patients(project):
    project.write("a.csv", "ID,Age\n007,60\n")
    project.write("b.csv", "ID,f\n7,1.5\n")
    cohort = "clinical: {file: a.csv, patient_id: ID}\nfeature_tables: {old: {file: b.csv, patient_id: ID}}\n"
    project.write("cohorts/main.yaml", cohort)
    with pytest.raises(DataError, match=r'"007" in a.csv and "7" in b.csv'):
        project.run()
    project.write("ids.csv", "hospital_id,study_id\n007,S1\n")
    project.write("cohorts/main.yaml", cohort + "id_map: ids.csv")
    project.run()
    assert project.rows("select patient_id, f from patients join features.old using (patient_id)") == [
        ("S1", 1.5)
    ]


def test_an_import_takes_numbers_alone_and_is_versioned(project):
    table = ";ID;Image;diagnostics_Mask-original_VoxelNum;Name;Target;a;b\n"
    table += "0;P1;x.nii;5;Secret;1;1,5;nan\n1;P2;y.nii;6;Secret;0;-999;2\n"
    project.write("old.csv", table)
    project.write(
        "cohorts/main.yaml", "feature_tables: {old: {file: old.csv, patient_id: ID, missing: -999}}"
    )
    project.run()
    assert project.rows("select * exclude (cohort, feature_version) from features.old order by 1") == [
        ("P1", 1.5, None),
        ("P2", None, 2),
    ]
    assert "Name, Target" in project.one("select message from notices")
    project.write("old.csv", table.replace("1,5", "2,5"))
    changed = project.run()["features/old"]
    assert (changed.computed, changed.reused) == (1, 1)
    assert project.one("select count(*) from feature_history.old") == 4
    project.write("features/old.yaml", FIRST_ORDER)
    with pytest.raises(DefinitionError, match="Two feature sets"):
        project.run()
