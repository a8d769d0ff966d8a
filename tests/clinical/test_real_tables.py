import textwrap

import pytest

from hccdata.clinical.draft import draft_table
from hccdata.errors import DataError
from hccdata.ingest.tables import read_table
from tests.support import DATA, needs_data

pytestmark = needs_data

TABLES = DATA / "tables"
TCGA = f"""
clinical:
  - file: {TABLES}/tcga-lihc-cbioportal/data_clinical_patient.txt
    patient_id: PATIENT_ID
    variables:
      invasion: VASCULAR_INVASION
      platelets: {{column: PLATELET_COUNT_PRERESECTION, unit: 10^9/L}}
      albumin: {{column: SERUM_ALBUMIN_PRERESECTION, unit: g/dL}}
      inr: PROTHROMBIN_TIME_INR_AT_PROCUREMENT
    outcomes:
      recurrence: {{time: DFS_MONTHS, unit: months, event: DFS_STATUS,
                   event_values: "1:Recurred/Progressed", no_event_values: "0:DiseaseFree"}}
  - file: {TABLES}/tcga-lihc-cbioportal/data_clinical_sample.txt
    patient_id: PATIENT_ID
    variables: {{sample: SAMPLE_TYPE}}
    where: {{SAMPLE_TYPE: Primary}}
"""
SHAPES = {
    "asaur-hepatocellular/hepatoCellular.csv": (227, 48),
    "clca-2024/data_clinical_patient.txt": (494, 9),
    "clca-2024/data_clinical_sample.txt": (494, 36),
    "hcc-tace-seg/*.xlsx": (105, 57),
    "tcga-lihc-biotab/*.txt": (377, 78),
    "tcga-lihc-cbioportal/data_clinical_patient.txt": (377, 74),
    "tcga-lihc-cbioportal/data_clinical_sample.txt": (379, 27),
    "uci-hcc-survival/hcc-data.txt": (165, 50),
}


def ingest(project, file, keys):
    project.write("cohorts/main.yaml", f"clinical: {{file: {next(TABLES.glob(file))}, {keys}}}")
    project.run()


def counts(project):
    return project.rows("select count(*), count(*) filter (event) from outcomes")[0]


@pytest.mark.parametrize("file", SHAPES)
def test_every_clinical_table_is_read_and_its_draft_runs(project, file):
    path = next(TABLES.glob(file))
    assert read_table(path, file).cells.shape == SHAPES[file]
    project.write(
        "cohorts/main.yaml", "clinical:\n" + textwrap.indent(draft_table(path, str(path), {}), "  ")
    )
    project.run()
    assert project.one("select count(*) from patients") == (377 if "tcga" in file else SHAPES[file][0])


@pytest.mark.parametrize(
    ("file", "keys", "shape"),
    [
        ("radmlbench/HCC-TACE-Seg.csv.gz", "patient_id: ID, exclude: Target", (84, 420)),
        ("radmlbench/WORC-Liver.csv.gz", "patient_id: ID", (186, 1015)),
        (
            "qin-prostate-retest/*.csv",
            "patient_id: study, region: segmentedStructure, exclude: series",
            (102, 1235),
        ),
    ],
)
def test_every_feature_table_is_imported(project, file, keys, shape):
    project.write(
        "cohorts/main.yaml", f"feature_tables: {{old: {{file: {next(TABLES.glob(file))}, {keys}}}}}"
    )
    project.run()
    assert project.rows("select (select count(*) from features.old), count(*) from feature_catalog") == [
        shape
    ]


def test_tcga(project):
    project.write("cohorts/main.yaml", TCGA)
    finished = project.cli("run", "main")
    assert finished.status == 0, finished.err
    assert project.one("select count(*) from patients") == 377
    assert counts(project) == (325, 179)
    assert project.one("select count(*) from clinical where invasion = 'None'") == 210
    for name in ("platelets", "albumin", "inr"):
        assert any(f"{name} is implausible" in line and "mixed" in line for line in finished.out.splitlines())
    assert project.rows("select max(platelets) < 1500, max(albumin) < 66, max(inr) < 7 from clinical") == [
        (True,) * 3
    ]


def test_tcgas_second_samples_conflict_with_the_first(project):
    project.write("cohorts/main.yaml", TCGA.replace("where: {SAMPLE_TYPE: Primary}", ""))
    with pytest.raises(DataError, match='with another "sample"'):
        project.run()


def test_clca_is_no_survival_data_but_has_mvi(project):
    with pytest.raises(DataError, match="only events have times"):
        ingest(
            project,
            "clca-2024/*patient.txt",
            "patient_id: PATIENT_ID, outcomes: {rfs: {time: RFS, unit: days, event: RFS_STATUS, "
            "event_values: '1:Recurred/Progressed', no_event_values: '0:DiseaseFree'}}",
        )
    ingest(
        project,
        "clca-2024/*sample.txt",
        "patient_id: PATIENT_ID, outcomes: {mvi: {event: MVI, event_values: [M1, M2], no_event_values: M0}}, "
        "variables: {afp: {column: AFP, unit: µg/L}, tumor_size: {column: TUMOR_SIZE, unit: cm}, hbsag: HBSAG}",
    )
    assert counts(project) == (484, 281)
    assert project.rows("select count(afp), count(tumor_size), count(hbsag), max(afp) from clinical") == [
        (494, 494, 494, 60500)
    ]


def test_tace_in_weeks(project):
    keys = "patient_id: TCIA_ID, outcomes: {death: {time: OS, unit: weeks, event: Death_1_StillAliveorLostToFU_0}}"
    ingest(project, "hcc-tace-seg/*.xlsx", keys)
    assert counts(project) == (105, 93)
    assert project.one("select min(time_days) from outcomes") == pytest.approx(48)


def test_sarcoma_with_separate_follow_up(project):
    times = "time: Time - diagnosis to outcome (days), censor_time: Time - diagnosis to last follow-up (days)"
    ingest(
        project,
        "../sarcoma/clinical.csv",
        f"patient_id: Patient ID, outcomes: {{relapse: {{{times}, unit: days}}}}",
    )
    lines = (DATA / "sarcoma/clinical.csv").read_text("utf-8").splitlines()[1:]
    assert counts(project) == (48, sum(",--,--," not in line for line in lines))
