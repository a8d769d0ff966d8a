import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.ndimage import gaussian_filter, shift

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.ingest.dicom import crawl
from hccdata.steps.review import draw_thumbnails
from tests.ingest.dicom_files import PERSON, VOXELS, save, seg, slices, uid
from tests.support import FIRST_ORDER, GRID, ball, write_image


@pytest.fixture
def pacs(project):
    project.write("cohorts/main.yaml", "dicom: [pacs]")
    return project.root / "pacs"


def manifest(project, text, settings=""):
    project.write("cohorts/main.yaml", f"images: images.csv\n{settings}")
    project.write("hccdata.yaml", "max_failed_fraction: 1")
    project.write("images.csv", text)
    write_image(project.root / "mask.nii.gz", ball())


def stored_mask(project, condition="true"):
    blob = project.one(f"select blob from masks join images using (image_id) where {condition}")
    return Mask.from_bytes(project.context().store.blobs.get(blob)).to_array()


def test_dicom_gives_the_features_of_a_flipped_float_nifti(project, pacs):
    grid = replace(GRID, spacing=(0.976562, 0.976562, 2.4))
    series = slices(grid=grid)
    save(pacs, [*series, seg(series, {"Mass": ball()})])
    for name, array in (("image", VOXELS.astype(np.float32)), ("labels", ball())):
        sitk.WriteImage(sitk.DICOMOrient(grid.image_of(array), "IRA"), project.root / f"{name}.nii.gz")
    manifest(project, "patient_id,image,mask\nP2,image.nii.gz,labels.nii.gz", "dicom: pacs")
    recipe = "extractor: radiomics\nparams: {imageType: {Original: {}, Wavelet: {}}}\n"
    project.write("features/alike.yaml", recipe)
    project.write("features/stored.yaml", recipe + "as_stored: true")
    project.run()
    alike, stored = (
        project.sql(f"select columns('^(original|wavelet)') from features.{one}")
        for one in ("alike", "stored")
    )
    assert alike.width > 800
    np.testing.assert_array_equal(*alike.to_numpy())
    assert not np.allclose(*stored.to_numpy())


def test_doubts_are_named_without_failing_the_run(project, pacs):
    save(pacs / "good", slices(Manufacturer="ACME", ManufacturerModelName="One", KVP=120))
    save(pacs / "vague", slices(SeriesDescription="Abdomen 5mm"))
    save(pacs / "scout", slices(SeriesDescription="Topogram"))
    series = slices()
    save(pacs / "gap", series[:3] + series[4:])
    finished = project.cli("run", "main")
    assert finished.status == 0
    assert all(words in finished.out for words in ("pacs/gap", "Abdomen 5mm", "Topogram"))
    columns = "source, phase, date::varchar, manufacturer, scanner_model, kvp"
    assert project.rows(f"select {columns} from images order by 1") == [
        ("pacs/good", "portal", "2019-04-03", "ACME", "One", 120),
        ("pacs/vague", None, "2019-04-03", None, None, None),
    ]
    assert project.rows("select kind, source from notices order by 1") == [
        ("skipped", "pacs/scout"),
        ("unknown phase", "pacs/vague"),
    ]
    assert project.rows("select patient_id, source from failures") == [("P1", "pacs/gap")]


def test_a_second_crawl_parses_only_what_changed(project, pacs, monkeypatch):
    save(pacs / "old", slices())
    project.run()
    parsed, read_headers = [], crawl.read_headers
    monkeypatch.setattr(crawl, "read_headers", lambda files: parsed.extend(files) or read_headers(files))
    (pacs / "old").rename(pacs / "renamed")
    new = save(pacs / "new", slices(PatientID="P2"))
    assert project.run()["images"].computed == 1
    assert sorted(map(Path, parsed)) == sorted(new)
    assert project.rows("select patient_id, source from images order by 1") == [
        ("P1", "pacs/renamed"),
        ("P2", "pacs/new"),
    ]


def test_no_name_or_hospital_number_enters_the_store(project, pacs):
    series = slices(PatientID="0077123")
    save(pacs / "a", [*series, seg(series, {"Tumor": ball()}, content_creator_name="Bianchi^Luca")])
    save(pacs / "b", slices(PatientID="0077999"))
    save(project.root / "listed", slices(PatientID="0077555"))
    project.write("ids.csv", "hospital_id,study_id\n77123,S1\n77124,S2")
    manifest(project, "patient_id,image\n77124,listed", "dicom: pacs\nid_map: {file: ids.csv}")
    project.run()
    assert project.rows("select patient_id from images order by 1") == [("S1",), ("S2",)]
    [(source, message)] = project.rows("select source, message from failures")
    assert (source, "not in ids.csv" in message) == ("pacs/b", True)
    stored = "".join(
        pl.read_parquet(file).write_json() if file.suffix == ".parquet" else file.read_text("latin-1")
        for file in (project.root / "store").rglob("*")
        if file.is_file()
    )
    assert "Portal venous" in stored
    assert not [
        secret
        for secret in (*PERSON.values(), "Bianchi", "0077123", "0077999", "0077555")
        if secret in stored
    ]


def test_segments_attach_to_their_own_phase_as_lesions_and_liver(project, pacs):
    shared = {"SeriesInstanceUID": uid(), "SeriesDescription": "LIVER 2 PHASE"}
    first, second = slices(**shared), slices(VOXELS + 9, first=11, **shared)
    segments = {"Liver": ball(6), "Mass": ball(3), "Portal vein": ball(1), "Liver-GTV": ball(6) - ball(3)}
    drawn = [
        seg(second, segments, series_description="A"),
        seg(second, {"Mass": ball(2)}, series_description="B"),
    ]
    save(pacs, first + second + drawn)
    project.run()
    query = "select part, lesion, reader, voxels, liver_blob is not null from masks join images using (image_id) order by all"
    assert project.rows(query) == [
        (2, "Mass", "A", ball(3).sum(), True),
        (2, "Mass", "B", ball(2).sum(), True),
    ]
    assert '"Portal vein", "Liver-GTV"' in project.one(
        "select message from notices where kind = 'unused segment'"
    )
    project.write("cohorts/main.yaml", "dicom: pacs\nsegments: {lesion: portal*}")
    project.run()
    assert project.rows(query) == [(2, "Portal vein", None, ball(1).sum(), True)]


def test_a_lone_segment_is_measured_only_where_no_lesion_is_named(project, pacs):
    series, other = slices(), slices(PatientID="P2")
    save(pacs, [*series, seg(series, {"Liver": ball()})])
    project.run()
    assert project.rows("select lesion from masks") == [("Liver",)]
    save(pacs, [*other, seg(other, {"HCC": ball()})])
    project.run()
    assert project.rows("select patient_id, lesion from masks") == [("P2", "HCC")]
    assert "none of a lesion" in project.one("select message from notices")


def test_anonymous_files_are_not_merged_into_one_patient(project, pacs):
    for folder in ("A1/ct", "A2"):
        save(pacs / folder, slices(PatientID="Anonymous"))
    project.write("hccdata.yaml", "max_failed_fraction: 1")
    project.run()
    assert project.one("select count(*) from failures where message like '%placeholder%'") == 2
    project.write("cohorts/main.yaml", "dicom: pacs\npatient_from: folder")
    project.run()
    assert project.rows("select patient_id, source from images order by 1") == [
        ("A1", "pacs/A1/ct"),
        ("A2", "pacs/A2"),
    ]


def test_a_series_that_a_manifest_lists_is_not_read_again_from_its_folder(project, pacs):
    series = slices()
    save(pacs, [*series, seg(series, {"Mass": ball(2)}), *slices(PatientID="P2", SeriesNumber=7)])
    manifest(project, "patient_id,image,series,mask\nP1,pacs,2,mask.nii.gz", "dicom: pacs")
    project.run()
    assert project.rows("select patient_id from images order by 1") == [("P1",), ("P2",)]
    assert project.rows("select source from masks") == [("mask.nii.gz",)]
    assert "add it to that manifest" in project.one("select message from notices")


def test_a_segmentation_without_its_series_is_a_failure(project, pacs):
    save(pacs, [*slices(), seg(slices(FrameOfReferenceUID=uid()), {"Mass": ball()})])
    project.write("hccdata.yaml", "max_failed_fraction: 1")
    assert project.run()["images"].failed == 1
    assert "is not here" in project.one("select message from failures")


def test_a_manifest_takes_a_dicom_folder_and_says_which_series(project):
    save(project.root / "exam", slices() + slices(VOXELS + 5, SeriesNumber=3, SeriesDescription="Arterial"))
    manifest(
        project,
        "patient_id,image,mask,series\nA,exam,mask.nii.gz,3\nB,exam,mask.nii.gz,\nC,exam,,7\nD,gone,,",
    )
    project.run()
    assert project.rows("select patient_id, modality, phase from images") == [("A", "CT", "arterial")]
    messages = project.sql("select message from failures order by patient_id")["message"]
    assert [
        words in one
        for words, one in zip(
            ('"series" column', "no usable series 7", "no such file"), messages, strict=True
        )
    ] == [True] * 3


@pytest.mark.parametrize("ending", [".nii.gz", ".mha"])
def test_a_4d_file_splits_into_its_phases(project, ending):
    sitk.WriteImage(
        sitk.JoinSeries([GRID.image_of(VOXELS + 10 * at) for at in range(3)]), project.root / f"4d{ending}"
    )
    rows = ["A,,arterial; portal; delayed", "B,2,portal", "C,,", "D,,portal", "E,4,portal"]
    manifest(
        project,
        "patient_id,part,phase,image,mask\n" + "\n".join(f"{row},4d{ending},mask.nii.gz" for row in rows),
    )
    project.write("features/basic.yaml", FIRST_ORDER)
    project.run()
    brighter = f"round(original_firstorder_Mean - {VOXELS[ball() > 0].mean()})"
    assert project.rows(f"select patient_id, phase, {brighter} from features.basic order by 1, 3") == [
        ("A", "arterial", 0), ("A", "portal", 10), ("A", "delayed", 20), ("B", "portal", 10),
        ("C", None, 0), ("C", None, 10), ("C", None, 20),
    ]  # fmt: skip
    assert project.rows("select distinct patient_id, kind from notices") == [("C", "unknown phase")]
    assert project.rows("select patient_id from failures order by 1") == [("D",), ("E",)]


def test_a_mask_of_the_images_size_in_another_place_is_in_doubt(project):
    write_image(project.root / "a.nii", VOXELS)
    write_image(project.root / "moved.nii", ball(2), replace(GRID, origin=(-8.0, 5.0, 30.0)))
    manifest(project, "patient_id,image,mask\nA,a.nii,moved.nii\nB,a.nii,mask.nii.gz")
    project.run()
    assert project.rows("select patient_id, kind from notices") == [("A", "doubtful mask")]


def test_a_mask_follows_its_lesion_into_another_phase(project):
    grid, moved_by = Grid((48, 48, 32), (2.0, 2.0, 3.0)), (3, -2, 1)
    z, y, x = np.indices(grid.shape)
    lesion = ((z - 14) ** 2 * 2.25 + (y - 24) ** 2 + (x - 22) ** 2 < 36).astype(np.uint8)
    random = np.random.default_rng(0)
    tissue = gaussian_filter(random.normal(0, 1500, grid.shape), 3)
    write_image(
        project.root / "portal.nii", 100 + tissue - 40.0 * lesion + random.normal(0, 8, grid.shape), grid
    )
    arterial = shift(50 + tissue / 2 + 70.0 * lesion, moved_by, order=0, mode="nearest")
    write_image(project.root / "arterial.nii", arterial + random.normal(0, 8, grid.shape), grid)
    write_image(project.root / "elsewhere.nii", arterial, replace(grid, origin=(0.0, 0.0, 900.0)))
    write_image(project.root / "lesion.nii", lesion, grid)
    rows = "A,portal,portal.nii,lesion.nii\nA,arterial,arterial.nii,\nA,delayed,elsewhere.nii,"
    manifest(
        project,
        f"patient_id,phase,image,mask\n{rows}",
        "carry_masks: {from: portal, to: [arterial, delayed]}",
    )
    project.run()
    np.testing.assert_array_equal(
        stored_mask(project, "phase = 'arterial'"), shift(lesion, moved_by, order=0)
    )
    distance = project.one("select shift_mm from masks where carried_from is not null")
    assert distance == pytest.approx(np.linalg.norm([9, 4, 2]), abs=0.5)
    assert "does not cover the lesion" in project.one("select message from failures")


@pytest.mark.parametrize("format", ["seg.nrrd", "nifti"])
def test_an_exported_mask_comes_back_corrected_as_a_new_version(project, pacs, format):
    series = slices(PatientID="../a b")
    save(pacs, [*series, seg(series, {"Mass_1.2/é": ball()})])
    project.write("features/basic.yaml", FIRST_ORDER)
    project.run()
    scan, drawn = map(Path, project.cli("export", "main", "--format", format).out.splitlines()[:2])
    assert scan.parent == drawn.parent == project.root / "exports/main"
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(scan)), VOXELS)
    correction = project.root / "corrections/main" / drawn.name
    correction.parent.mkdir(parents=True)
    shutil.copy(drawn, correction)
    assert project.run()["features/basic"].computed == 0

    # Slicer crops a segmentation to its extent.
    sitk.WriteImage(GRID.image_of(ball(3))[2:, 1:, 1:], correction)
    assert project.run()["features/basic"].computed == 1
    assert project.rows("select lesion, voxels, is_corrected from masks") == [
        ("Mass_1.2/é", ball(3).sum(), True)
    ]
    assert project.one("select count(distinct original_shape_VoxelVolume) from feature_history.basic") == 2
    assert "may be a correction" in project.cli("export", "main", "--format", format).err
    correction.unlink()
    project.run()
    np.testing.assert_array_equal(stored_mask(project), ball())


def test_thumbnails_outline_each_mask_on_a_page_that_keeps_text_as_text(project):
    write_image(project.root / "a.nii", VOXELS)
    manifest(project, "patient_id,image,mask\n<script>,a.nii,mask.nii.gz")
    project.run()
    page = draw_thumbnails(project.context(), "main")
    assert "&lt;script&gt;" in page.read_text()
    [file] = page.parent.glob("*.png")
    with Image.open(file) as picture:
        red, green, _ = np.moveaxis(np.array(picture)[:, :256], 2, 0)
    columns = np.flatnonzero((red != green).any(axis=0))
    # The ball spans columns 4 to 12 of 16, in a picture that is 16 mm wide and 16.8 mm high.
    np.testing.assert_allclose(columns[[0, -1]], 6.5 + np.array([4, 13]) * 243 / 16, atol=2)


def test_a_missing_folder_is_named(project, pacs):
    with pytest.raises(DataError, match="pacs: there is no such folder"):
        project.run()


def test_a_hospital_number_in_a_path_is_reported(project, pacs):
    save(pacs / "MRN0077123_CT", slices(PatientID="0077123"))
    save(pacs / "S00002", slices(PatientID="0077124"))
    project.write("ids.csv", "hospital_id,study_id\n77123,S00001\n77124,S00002")
    project.write("cohorts/main.yaml", "dicom: pacs\nid_map: ids.csv")
    project.run()
    assert project.rows("select kind, patient_id, source from notices") == [
        ("identifying path", "S00001", "pacs/MRN0077123_CT")
    ]


def test_a_manifest_may_write_its_gaps_as_r_does(project):
    write_image(project.root / "a.nii", VOXELS)
    write_image(project.root / "m.nii", ball())
    manifest(project, "patient_id,image,mask,label,phase,date\nP1,a.nii,m.nii,NA,NA,NA\nP2,a.nii,NA,NA,NA,NA")
    project.run()
    assert project.rows("select phase, date from images") == [(None, None)] * 2
    assert project.rows("select patient_id, voxels from masks") == [("P1", ball().sum())]


def test_masks_under_another_heading_are_not_passed_over(project):
    manifest(project, "patient_id,image,mask_path\nP1,a.nii,m.nii")
    assert 'the column "mask_path" lists masks' in project.cli("run", "main").err


def test_a_mask_drawn_on_every_other_slice_is_doubted(project):
    striped = ball(6)
    striped[::2] = 0
    write_image(project.root / "a.nii", VOXELS)
    write_image(project.root / "m.nii", striped)
    manifest(project, "patient_id,image,mask\nP1,a.nii,m.nii")
    project.run()
    assert "empty slices" in project.one("select message from notices where kind = 'doubtful mask'")
