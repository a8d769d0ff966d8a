import hashlib
import shutil
import subprocess
import sys

import pytest
import SimpleITK as sitk

from tests.features.radiomics.oracle import WITH_WAVELETS, disagreements, pyradiomics
from tests.support import DATA, needs_data

pytestmark = needs_data

HOLD_OPEN = "import duckdb, sys; client = duckdb.connect(sys.argv[1]); print(flush=True); input(); "
HOLD_OPEN += "print(*client.sql('select count(*) from features.tumor').fetchall()[0])"


def test_sarcoma_from_scans_to_lineage(project):
    data = project.root / "sarcoma"
    shutil.copytree(
        DATA / "sarcoma", data, ignore=shutil.ignore_patterns("CT"), copy_function=shutil.copyfile
    )
    project.write(
        "cohorts/sarcoma.yaml",
        """
        clinical:
          - file: sarcoma/clinical.csv
            patient_id: Patient ID
            variables: {age: Age, sex: Sex}
            outcomes:
              death:
                time: Time – diagnosis to last follow-up (days)
                unit: days
                event: Status (NED, AWD, D)
                event_values: [D]
                no_event_values: [NED, AWD]
        images: [sarcoma/images_mr.csv]
        """,
    )
    features = (
        "extractor: radiomics\nparams:\n  setting: {binWidth: 25}\n  imageType: {Original: {}, Wavelet: {}}"
    )
    project.write("features/tumor.yaml", features)
    project.write(
        "studies/survival.yaml",
        "train_on: sarcoma\noutcome: death\nfeatures: [clinical, tumor]\nlearners: [cox]",
    )
    first = project.cli("run", "sarcoma")
    assert first.status == 0, first.err
    assert project.one("select count(*) from features.tumor") == 49
    assert project.rows(
        "select n, events from metrics where metric = 'c_index' and subgroup is null and is_current"
    ) == [(46, 13)]
    assert project.one("select count(distinct patient_id) from predictions") == 46
    left_out = project.sql("select patient_id from exclusions").to_series()
    assert len(left_out) == 5
    assert all(patient in first.out for patient in left_out)

    image, mask = data / "MR_T1/images/STS_002.nii.gz", data / "MR_T1/labels/STS_002.nii.gz"
    traced = project.cli("lineage", "survival", "sarcoma", "STS_002").out
    assert all(
        hashlib.sha256(file.read_bytes()).hexdigest() in traced
        for file in (image, mask, data / "clinical.csv")
    )
    stored = project.sql(
        "select columns('^(original|wavelet)') from features.tumor where patient_id = 'STS_002'"
    )
    assert not disagreements(stored.row(0, named=True), pyradiomics(str(image), str(mask), WITH_WAVELETS))

    latest = "select computed, reused from snapshots where name = 'tumor' and is_current"
    command = [sys.executable, "-c", HOLD_OPEN, project.root / "hcc.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        client.stdout.readline()
        snapshots = project.one("select count(*) from snapshots")
        assert project.cli("run", "sarcoma").status == 0
        assert project.one("select count(*) from snapshots") == snapshots

        sitk.WriteImage(sitk.BinaryErode(sitk.ReadImage(mask)), mask)
        assert project.cli("run", "sarcoma", "--features", "tumor").status == 0
        assert project.rows(latest) == [(1, 48)]

        project.write("features/tumor.yaml", features.replace("25", "50"))
        assert project.cli("run", "sarcoma", "--features", "tumor").status == 0
        assert project.rows(latest) == [(49, 0)]
        assert project.rows(
            "select count(distinct feature_version), count(*) from feature_history.tumor"
        ) == [(2, 147)]
        assert client.communicate("\n")[0].strip() == "49"


def test_a_recurrence_model_from_a_clinical_table_alone(project):
    project.write(
        "cohorts/asaur.yaml",
        f"""
        clinical:
          - file: {DATA}/tables/asaur-hepatocellular/hepatoCellular.csv
            patient_id: Number
            variables: {{age: Age, high_afp: AFP, large: Tumorsize, invasion: Vascularinvasion, multiple: Tumormultiplicity}}
            outcomes:
              recurrence: {{time: RFS, unit: months, event: Recurrence}}
        """,
    )
    project.write("studies/rfs.yaml", "train_on: asaur\noutcome: recurrence\nfeatures: [clinical]")
    assert project.cli("run", "asaur").status == 0
    [(patients, events, value)] = project.rows(
        "select n, events, value from metrics where metric = 'c_index' and subgroup is null"
    )
    assert (patients, events) == (227, 143)
    # lifelines gives 0.659 for these variables on the patients that it was fitted to.
    assert value == pytest.approx(0.64, abs=0.03)
