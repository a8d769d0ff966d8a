import hashlib
import shutil

import numpy as np
import polars as pl
import pytest
import SimpleITK as sitk

import hccdata
from hccdata.errors import DataError, DefinitionError
from hccdata.steps import fan_out
from hccdata.steps.features import Features
from hccdata.steps.recipe import Recipe
from hccdata.steps.status import statuses
from tests.support import FIRST_ORDER, GRID, ball, write_image


@pytest.fixture
def data(project):
    project.write("features/basic.yaml", FIRST_ORDER)
    return project.add_cohort()


def counts(results, key="features/basic"):
    return results[key].computed, results[key].reused, results[key].failed


def test_only_unseen_fingerprints_are_computed(project, data):
    assert counts(project.run()) == (12, 0, 0)
    snapshots = project.one("select count(*) from snapshots")
    assert not any(result.computed for result in project.run().values())
    assert project.one("select count(*) from snapshots") == snapshots

    write_image(data / "P003_mask.nii.gz", ball(3))
    states = {one.step: (one.state, one.detail) for one in statuses(project.context())}
    assert states["images"] == ("stale", "changed: scans or masks")
    assert (states["clinical"][0], states["features/basic"][0]) == ("current", "stale")
    assert counts(project.run()) == (1, 11, 0)
    volume = project.one("select original_shape_VoxelVolume from features.basic where patient_id = 'P003'")
    assert volume == pytest.approx(ball(3).sum() * GRID.voxel_mm3)

    shutil.copy(project.root / "cohorts/main.yaml", project.root / "cohorts/twin.yaml")
    assert counts(project.run("twin")) == (0, 12, 0)
    assert project.one("select count(*) from features.basic") == 24
    (project.root / "cohorts/twin.yaml").unlink()
    project.run()
    assert project.one("select count(*) from features.basic") == 12


def test_a_new_parameter_makes_a_new_version_and_keeps_the_old(project, data):
    project.run()
    project.write(
        "features/basic.yaml", FIRST_ORDER.replace("{featureClass", "{setting: {binWidth: 5}, featureClass")
    )
    assert counts(project.run()) == (12, 0, 0)
    history = project.rows(
        "select feature_version, count(*), avg(original_firstorder_Entropy) as entropy "
        "from feature_history.basic group by 1 order by entropy"
    )
    assert [count for _, count, _ in history] == [12, 12]
    assert project.rows("select distinct feature_version from features.basic") == [(history[1][0],)]
    assert project.one("select count(*) from feature_catalog where feature_set = 'basic'") == 2 * 32


def test_renaming_files_or_rewording_yaml_changes_nothing(project, data):
    before = project.run()["features/basic"].snapshot.id
    (data / "P001.nii.gz").rename(data / "renamed.nii.gz")
    (data / "images.csv").write_text((data / "images.csv").read_text().replace("P001.nii", "renamed.nii"))
    project.write(
        "features/basic.yaml",
        "params:\n  featureClass: {firstorder: [], shape: }\n  setting: {binWidth: 25, additionalInfo: false}\n"
        "extractor: radiomics",
    )
    assert project.run()["features/basic"].snapshot.id == before
    digest = hashlib.sha256((data / "renamed.nii.gz").read_bytes()).hexdigest()
    assert project.rows("select source, digest from images where patient_id = 'P001'") == [
        ("data/main/renamed.nii.gz", digest)
    ]


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("P002.nii.gz", lambda path: path.write_bytes(b"not an image"), "cannot be read"),
        ("P002.nii.gz", lambda path: path.write_bytes(path.read_bytes()[:2000]), "copy it again"),
        ("P002.nii.gz", lambda path: path.unlink(), "no such file"),
        ("P002_mask.nii.gz", lambda path: write_image(path, ball() * 0), "empty"),
        ("P002_mask.nii.gz", lambda path: write_image(path, ball() + ball(2)), "several labels (1, 2)"),
    ],
)
def test_a_bad_file_is_a_row_in_failures_until_it_is_mended(project, data, file, spoil, message):
    sound = (data / file).read_bytes()
    spoil(data / file)
    project.run()
    [(patient, source, found)] = project.rows("select patient_id, source, message from failures")
    assert (patient, source) == ("P002", f"data/main/{file}")
    assert message in found
    assert (
        project.one("select count(*) from features.basic"),
        project.one("select count(*) from patients"),
    ) == (11, 12)
    (data / file).write_bytes(sound)
    assert counts(project.run()) == (1, 11, 0)
    assert project.sql("from failures").is_empty()


@pytest.mark.parametrize("suffix", [".nrrd", ".mha", ".mhd", ".nhdr", ".nii"])
def test_every_format_gives_the_same_features_and_notices_new_voxels(project, data, suffix):
    project.write("cohorts/main.yaml", "images: data/main/two.csv")
    project.write(
        "data/main/two.csv",
        f"patient_id,image,mask\na,P000.nii.gz,P000_mask.nii.gz\nb,other{suffix},P000_mask.nii.gz",
    )
    image = sitk.DICOMOrient(sitk.Cast(sitk.ReadImage(data / "P000.nii.gz"), sitk.sitkFloat32), "RAI")
    means = "select original_firstorder_Mean from features.basic order by patient_id"
    for shift in (0, 10):
        sitk.WriteImage(image + shift, data / f"other{suffix}")
        project.run()
        first, second = project.sql(means).to_series()
        assert second == pytest.approx(first + shift)


def test_an_interrupted_step_resumes_from_its_checkpoints(project, data, monkeypatch):
    extract, calls = Recipe.extract, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return extract(*arguments)

    monkeypatch.setattr(fan_out, "CHECKPOINT_ITEMS", 3)
    monkeypatch.setattr(Recipe, "extract", interrupted)
    with pytest.raises(KeyboardInterrupt):
        project.run()
    assert project.sql("from snapshots where name = 'basic'").is_empty()
    assert counts(project.run()) == (5, 7, 0)


def test_a_scan_that_changed_after_ingest_is_not_stored_under_its_old_digest(project, data):
    (project.root / "features/basic.yaml").unlink()
    project.run()
    project.write("features/basic.yaml", FIRST_ORDER)
    write_image(data / "P004.nii.gz", np.ones(GRID.shape, np.int16))
    assert Features("basic").run(project.context(), "main").failed == 1
    assert "changed since it was ingested" in project.one("select message from failures")


def test_modalities_are_never_mixed(project, data):
    (data / "images.csv").write_text((data / "images.csv").read_text().replace(",CT", ",mri", 2))
    with pytest.raises(DefinitionError, match="never mixes modalities"):
        project.run()
    project.write("features/basic.yaml", FIRST_ORDER + "images: {modality: MR}")
    assert counts(project.run()) == (2, 0, 0)
    project.write("features/basic.yaml", FIRST_ORDER + "images: {phase: portal}")
    assert project.run()["features/basic"].not_applicable


def test_synonyms_of_a_phase_fill_the_same_columns(project, data):
    rows = pl.read_csv(data / "images.csv")
    rows.with_columns(phase=pl.Series(["Portal venous phase", "PVP", "portal"] * 4)).write_csv(
        data / "images.csv"
    )
    project.write("features/basic.yaml", FIRST_ORDER + "images: {phase: venous}")
    project.write(
        "studies/rfs.yaml", "train_on: main\noutcome: recurrence\nfeatures: basic\nvalidation: {repeats: 1}"
    )
    project.run()
    joined = hccdata.open(project.root).training_set("rfs", "main")
    assert joined["basic.portal.tumor.original_firstorder_Mean"].count() == 12


def test_an_accent_matches_however_it_is_encoded(project, data):
    for file, patient in (("images.csv", "Mu\u0308"), ("clinical.csv", "M\u00fc")):
        (data / file).write_text((data / file).read_text().replace("\nP000,", f"\n{patient},"), "utf-8")
    project.run()
    assert project.one("select count(*) from patients where has_images and has_clinical") == 12


def test_a_manifest_without_rows_is_refused(project, data):
    (data / "images.csv").write_text("patient_id,image,mask\n")
    with pytest.raises(DataError, match="no rows below the header"):
        project.run()
