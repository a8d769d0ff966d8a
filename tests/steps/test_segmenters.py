import shutil

import numpy as np
import polars as pl
import pytest

from hccdata.errors import DefinitionError
from hccdata.imaging.grid import Grid
from hccdata.steps import graph
from hccdata.steps.review import export_masks
from hccdata.steps.scoring import Scoring
from hccdata.steps.segmenters import export_weights, split
from hccdata.steps.status import statuses
from hccdata.workspace.segmenter import Split
from tests.support import FIRST_ORDER, Project, write_image

GRID = Grid((30, 26, 14), (4.0, 4.0, 5.0))
NETWORK = "network: {channels: [8, 8, 8, 8, 8], patch: [32, 32, 16], steps: %d, learning_rate: 0.03}\ntop_up_to: 0\n"


def write_cohort(project, name, patients, seed, with_masks):
    """Two phases of a liver with one lesion, which is brighter before an early recurrence. The last has no lesion."""
    random, folder, rows, clinical = np.random.default_rng(seed), project.root / "data" / name, [], []
    z, y, x = np.indices(GRID.shape)
    for number in range(patients):
        patient, is_early, at = f"P{number}", number % 2, random.uniform(-3, 3, 2)
        liver = np.hypot(np.hypot(y - 13, x - 15) / 11, (z - 7) / 6) < 1
        lesion = (np.hypot(np.hypot(y - 13 - at[0], x - 15 - at[1]), z - 7) < 3.3) & (number < patients - 1)
        write_image(folder / f"{patient}.nii", liver.astype(np.uint8) + lesion, GRID)
        for phase in ("arterial", "portal"):
            scan = 100 * liver + (80 + 30 * is_early) * lesion + random.normal(0, 8, GRID.shape)
            write_image(folder / f"{patient}_{phase}.nii", scan.astype(np.int16), GRID)
            rows.append(
                {"patient_id": patient, "image": f"{patient}_{phase}.nii", "phase": phase, "modality": "CT"}
            )
            if with_masks:
                rows[-1] |= {"liver_mask": f"{patient}.nii", "liver_label": 1}
            if with_masks and lesion.any():
                rows[-1] |= {"mask": f"{patient}.nii", "label": 2, "lesion": "S7"}
        clinical.append({"id": patient, "early": is_early})
    pl.DataFrame(rows).write_csv(folder / "images.csv")
    pl.DataFrame(clinical).write_csv(folder / "clinical.csv")
    project.write(
        f"cohorts/{name}.yaml",
        f"""
        images: [data/{name}/images.csv]
        clinical: [{{file: data/{name}/clinical.csv, patient_id: id, outcomes: {{early: {{event: early}}}}}}]
        """,
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("segmenters"))
    write_cohort(project, "main", 15, seed=0, with_masks=True)
    write_cohort(project, "bare", 3, seed=1, with_masks=False)
    project.write("segmenters/unet.yaml", "train_on: main\nsplit: 8:1:2\n" + NETWORK % 60)
    project.write("features/automatic.yaml", FIRST_ORDER + "images: {reader: unet}")
    project.write(
        "studies/early.yaml",
        "{train_on: main, outcome: early, features: automatic, selection: none, validation: {folds: 2, repeats: 1}}",
    )
    project.run("main")
    project.run("bare")
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.root, tmp_path / "copy", symlinks=True))


def score(project, cohort):
    context = project.context()
    Scoring("early", on_request=True).run(context, cohort)
    graph.finish_run(context)
    return project.rows(
        "select patient_id, risk, mask_was_trained_on from predictions where cohort = ? order by all", cohort
    )


def test_scans_without_masks_get_masks_and_features(finished):
    found = (
        "select patient_id, lesion, reader, count(*) from {} where cohort = 'bare' group by all order by all"
    )
    expected = [("P0", "auto1", "unet", 2), ("P1", "auto1", "unet", 2)]
    assert (
        finished.rows(found.format("masks")) == finished.rows(found.format("features.automatic")) == expected
    )
    assert finished.one("select count(*) from livers where cohort = 'bare'") == 6


def test_finding_no_lesion_is_reported_and_is_no_failure(finished):
    assert finished.rows(
        "select distinct patient_id from segmentations where cohort = 'bare' and lesions = 0"
    ) == [("P2",)]
    assert finished.rows(
        "select distinct patient_id, kind from notices where cohort = 'bare' and kind like 'no %'"
    ) == [("P2", "no lesion")]
    assert finished.rows("from failures") == []


def test_only_patients_outside_training_are_measured(finished):
    tested = finished.sql("from segmentation_metrics join segmenter_patients using (patient_id, split)")
    assert tested.height == finished.one("select count(*) from segmentation_metrics")
    assert set(tested["split"]) == {"test", "validation"}
    assert tested["dice"].min() > 0.8
    assert set(tested["structure", "lesions"].rows()) == {("lesion", 1), ("liver", None)}
    page = (finished.root / "reports/segmenters/unet/main/index.html").read_text()
    assert all(f"figures/{name}.svg" in page for name in ("overlays", "surfaces", "training"))


def test_automatic_lesions_take_the_manual_id_and_stay_out_unless_named(project):
    project.write("features/manual.yaml", FIRST_ORDER + "images: {phase: portal}")
    project.run("main", features=["manual"])
    assert project.rows("select distinct lesion from masks where cohort = 'main'") == [("S7",)]
    assert project.rows("select distinct reader from features.manual") == [(None,)]


def test_automatic_masks_are_a_second_reading_for_the_icc(project):
    project.write("features/automatic.yaml", FIRST_ORDER + "images: {reader: ['', unet], phase: portal}")
    study = project.root / "studies/early.yaml"
    study.write_text(study.read_text().replace("selection: none", "selection: icc"))
    snapshot = project.run("main", studies=["early"])["training_sets/early"].snapshot
    [(_, _, rows)] = project.context().store.read(snapshot, "second_readers").rows()
    assert rows == 14
    assert "automatic.portal.tumor.original_firstorder_Median" in project.sql("from selections")["feature"]


def test_predictions_and_the_report_say_whose_masks_were_trained_on(finished):
    flags = "select distinct split, mask_was_trained_on from predictions join segmenter_patients using (patient_id)"
    assert set(finished.rows(flags)) == {("training", True), ("validation", False), ("test", False)}
    assert (
        "a network that was trained on them" in (finished.root / "reports/early/main/index.html").read_text()
    )
    weights = finished.one("select weights_blob from segmenters")
    assert (
        finished.one(
            "select count(distinct patient_id) from lineage where digest = ? and source is not null", weights
        )
        == 14
    )


def test_a_second_run_computes_nothing(project):
    assert {status.state for status in statuses(project.context()) if status.cohort == "bare"} == {"current"}
    assert not any(result.computed for result in project.run("bare").values())


def test_an_old_model_scores_with_its_own_weights(project):
    versions = "select distinct feature_version from features.automatic where cohort = 'bare'"
    before, version = score(project, "bare"), project.rows(versions)
    project.write("segmenters/unet.yaml", "train_on: main\n" + NETWORK % 45)
    project.run("bare")
    assert project.rows(versions) != version
    shutil.copy(project.root / "cohorts/bare.yaml", project.root / "cohorts/again.yaml")
    project.run("again")
    assert score(project, "again") == before
    assert [flag for *_, flag in before] == [False, False]


def test_weights_from_a_folder_give_the_same_masks_and_recognise_their_patients(finished, tmp_path):
    export_weights(finished.context(), "unet", tmp_path / "weights")
    other = Project(tmp_path / "other")
    other.write("cohorts/renamed.yaml", f"images: [{finished.root}/data/main/images.csv]")
    other.write("segmenters/unet.yaml", "weights: ../weights")
    other.write("features/portal.yaml", FIRST_ORDER + "images: {reader: unet, phase: portal}")
    other.run("renamed", features=["portal"])
    for query in (
        "select patient_id, blob from masks where reader = 'unet' and cohort != 'bare' order by all",
        "select patient_id from segmentations where split = 'training' order by all",
    ):
        assert other.rows(query) == finished.rows(query) != []


def test_an_exported_model_brings_its_segmenter(project, tmp_path):
    assert "segmenter's weights" in project.cli("export-model", "early", tmp_path / "file").out
    other = Project(tmp_path / "other")
    write_cohort(other, "bare", 3, seed=1, with_masks=False)
    assert other.cli("import-model", tmp_path / "file").status == 0
    other.cli("gc", "--older-than", 0, "--yes")
    other.run("bare")
    assert score(other, "bare") == score(project, "bare") != []
    assert other.cli("verify").status == 0


def test_a_derived_cohort_reuses_the_masks_and_knows_the_split(project):
    project.write("cohorts/both.yaml", "from: [main, bare]")
    results = project.run("both", features=["automatic"])
    assert (results["masks/unet"].computed, results["masks/unet"].reused) == (0, 36)
    splits = "select {} as id, split from segmentations where {} order by all"
    assert project.rows(splits.format("patient_id", "cohort = 'both'")) == project.rows(
        splits.format("cohort || '/' || patient_id", "cohort != 'both'")
    )


def test_a_correction_stands_in_for_the_automatic_mask(project):
    [_, exported, *_] = export_masks(project.context(), "bare", ["P0"], ".nii.gz", project.root / "exports")
    corner = np.zeros(GRID.shape, np.uint8)
    corner[:3, :3, :3] = 1
    write_image(project.root / "corrections/bare" / exported.name, corner, GRID)
    project.run("bare", features=["automatic"])
    measured = (
        "select lesion, reader, round(original_shape_VoxelVolume) from features.automatic "
        "where patient_id = 'P0' and cohort = 'bare' and phase = 'arterial'"
    )
    assert project.rows(measured) == [("auto1", "unet", 27 * 80)]


def test_a_forgotten_patients_masks_go_and_the_others_outlast_gc(project):
    before = score(project, "bare")
    assert project.cli("forget", "bare", "P0", "--yes").status == 0
    assert project.rows("from segmentations where cohort = 'bare' and patient_id = 'P0'") == []
    assert project.cli("gc").status == project.cli("verify").status == 0
    project.run("bare")
    assert score(project, "bare") == before[1:]


def test_the_split_is_by_patient_and_hardly_moves():
    ids = pl.Series([f"P{number}" for number in range(100)] * 3)
    before, after = split(ids, Split(), 0), split(ids.clone().append(pl.Series(["new"])), Split(), 0)
    assert dict(before["split"].value_counts().rows()) == {"training": 80, "validation": 10, "test": 10}
    assert before.join(after, before.columns, "anti").height <= 2
    with pytest.raises(DefinitionError, match="none to train on"):
        split(ids[:2], Split(), 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", 'either "train_on"'),
        ("train_on: mian", 'Did you mean "main"'),
        ("train_on: bare", "has no masks"),
        ("train_on: main\nconfiguration: smal", 'Did you mean "small"'),
        ("train_on: main\nnetwork: {patch: [40, 40, 40]}", "multiple of 16"),
        ("train_on: main\nnetwork: {patch: [32, 32]}", "3 lengths"),
        ("weights: nowhere", "nowhere/weights.safetensors cannot be read"),
    ],
)
def test_a_wrong_file_is_explained(project, text, message):
    project.write("segmenters/unet.yaml", text)
    with pytest.raises(DefinitionError, match=message):
        project.run("bare")
