from pathlib import Path

import polars as pl
import pytest

from hccdata.ingest.drafting.names import read_names
from tests.ingest.dicom_files import VOXELS, save, seg, slices
from tests.support import DATA, ball, needs_data, write_image


@pytest.mark.parametrize(
    ("image", "mask", "patient"),
    [
        ("images/STS_001.nii.gz", "labels/STS_001.nii.gz", "STS_001"),
        ("imagesTr/liver_12_0000.nii.gz", "labelsTr/liver_12.nii.gz", "liver_12"),
        ("volume-3.nii", "segmentation-3.nii", "3"),
        ("HCC_007_arterial.nrrd", "HCC_007_arterial_Segmentation.seg.nrrd", "HCC_007"),
        ("batch2/0042/2019-04-03/T2.mha", "batch2/0042/2019-04-03/tumor_1.mha", "0042"),
        ("MR_T1/P7 scan.nii", "MR_T1/P7-lesion2-reader1.nii", "P7"),
        ("Smith/ct.nii", "Smith/mask.nii", "Smith"),
    ],
)
def test_names_say_whose_a_file_is_and_whether_it_is_a_mask(image, mask, patient):
    named = read_names([Path("/data", image), Path("/data", mask)], Path("/data"))
    assert [(one.patient_id, one.role) for one in named] == [(patient, "image"), (patient, "lesion")]


def test_a_messy_folder_becomes_a_cohort_that_runs(project):
    data = project.root / "data: #1"
    first = slices(SeriesDescription='odd"\n}: text')
    save(data / "pacs/a", [*first, seg(first, {"Tumor": ball(2)})])
    save(data / "pacs/b", slices(PatientID="P2") + slices(VOXELS[:5], PatientID="P2"))
    write_image(data / "masks/P2_mask.nii.gz", ball(3))
    for phase in ("arterial", "portal"):
        write_image(data / f"P3/{phase}.nii.gz", VOXELS)
    for name, radius in {"portal_lesion1": 2, "portal_lesion2": 4, "liver": 6}.items():
        write_image(data / f"P3/{name}.nii.gz", ball(radius))
    write_image(data / "P9_mask.nii.gz", ball())
    (data / "clinical.csv").write_text("Patient ID,Age\nP1,61\nP2,70\nP3,55\n")
    (data / "notes.docx").write_text("notes")

    finished = project.cli("add", "main", data)
    assert finished.status == 0
    assert "P9_mask.nii.gz fits no one image" in finished.out
    project.run()
    masks = "select masks.patient_id, phase, lesion, voxels, liver_blob is not null from masks join images using (image_id)"
    assert project.rows(f"{masks} order by all") == [
        ("P1", None, "Tumor", ball(2).sum(), False),
        ("P2", "portal", "1", ball(3).sum(), False),
        ("P3", "portal", "1", ball(2).sum(), True),
        ("P3", "portal", "2", ball(4).sum(), True),
    ]
    assert project.one("select count(*) from images") == 5
    assert project.rows("select age from clinical order by patient_id") == [(61,), (70,), (55,)]

    definition = project.root / "cohorts/main.yaml"
    definition.write_text(
        definition.read_text()
        .replace("# phases", "phases")
        .replace("#   - {desc", "  - {desc")
        .replace("[NAME]", "delayed")
    )
    project.run()
    assert project.one("select phase from images where patient_id = 'P1'") == "delayed"


def test_livers_without_lesions_and_the_dates_of_folders_are_drafted(project):
    data = project.root / "data"
    for name in ("P1/2019-03-04/arterial", "P1/20210506/arterial", "2024-01-01/P2/arterial"):
        write_image(data / f"{name}.nii.gz", VOXELS)
    write_image(data / "P1/2019-03-04/arterial_liver.nii.gz", ball(6))
    assert "Nothing tells the modality of" in project.cli("add", "main", data).out
    drafted = pl.read_csv(project.root / "manifests/main.csv").sort("patient_id", "date")
    assert drafted.select("patient_id", "date", pl.col("liver_mask").is_not_null()).rows() == [
        ("P1", "2019-03-04", True),
        ("P1", "2021-05-06", False),
        ("P2", None, False),
    ]


def test_files_without_patient_ids_are_named_after_their_folders(project):
    for patient in ("A1", "A2"):
        save(project.root / "pacs" / patient, slices(PatientID=""))
    project.cli("add", "main", "pacs")
    project.run()
    assert project.rows("select patient_id from images order by 1") == [("A1",), ("A2",)]


def test_nothing_is_overwritten_or_drafted_from_nothing(project):
    project.write("cohorts/main.yaml", "site: Here")
    (project.root / "empty").mkdir()
    calls = {
        ("Main", "."): "exists",
        ("../x", "."): "cannot name",
        ("new", "gone"): "no such",
        ("new", "empty"): "no usable",
    }
    for arguments, words in calls.items():
        finished = project.cli("add", *arguments)
        assert (finished.status, words in finished.err) == (2, True)
    assert [path.read_text() for path in (project.root / "cohorts").iterdir()] == ["site: Here"]


@needs_data
def test_real_volumes_are_paired_as_their_own_manifest_pairs_them(project):
    project.cli("add", "main", DATA / "sarcoma/CT")
    theirs = pl.read_csv(DATA / "sarcoma/images_ct.csv").with_columns(
        (f"{DATA}/sarcoma/" + pl.col(name)).alias(name) for name in ("image", "mask")
    )
    assert pl.read_csv(project.root / "manifests/main.csv").select(theirs.columns).equals(theirs)


def test_tables_that_repeat_each_other_become_a_cohort_that_runs(project):
    project.write("data/a.csv", "ID,Age,RFS (days),Recurrence\nP1,61,10,1\nP2,70,20,0\n")
    project.write("data/b.csv", "ID,Age,Sex,RFS (days),Recurrence\nP1,61,F,10,1\nP2,70,M,20,0\n")
    assert "data/b.csv repeats" in project.cli("add", "main", project.root / "data").out
    project.run()
    assert project.rows("select age, sex from clinical order by 1") == [(61, "F"), (70, "M")]
    assert project.one("select count(*) from outcomes") == 2


@pytest.mark.parametrize(
    ("images", "mask", "patient"),
    [
        (["P{}_VP.nii", "P{}_DP.nii"], "P{}_VP_roi.nii", "P{}"),
        (["images/MR{}_C+A_0000.nii", "images/MR{}_C+V_0000.nii"], "labels/MR{}_C+A.nii", "MR{}"),
        (["imagesTr/im{}.nii"], "labelsTr/lb{}.nii", "im{}"),
        (["case{}.nii"], "case{}mask.nii", "case{}"),
        (["{}/liver_ct.nii"], "{}/tumor.nii", "{}"),
        (["{}-HCC/scan.nii"], "{}-HCC/Untitled.nii", "{}-HCC"),
    ],
)
def test_usual_layouts_pair_each_mask_with_its_patients_scan(project, images, mask, patient):
    for number in (1, 2):
        write_image(project.root / "data" / mask.format(number), ball())
        for image in images:
            write_image(project.root / "data" / image.format(number), VOXELS)
    assert project.cli("add", "main", project.root / "data").status == 0
    rows = pl.read_csv(project.root / "manifests/main.csv", infer_schema=False)
    assert set(rows["patient_id"]) == {patient.format(number) for number in (1, 2)}
    assert rows.drop_nulls("mask")["image", "mask"].rows() == [
        (f"../data/{images[0].format(number)}", f"../data/{mask.format(number)}") for number in (1, 2)
    ]
