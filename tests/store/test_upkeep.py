"""`verify` and `gc`."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

from hccdata.errors import HccdataError
from hccdata.store.garbage import find_garbage
from hccdata.store.schema import Attempt, FeatureVersion, Model, Snapshot, Tag, now
from hccdata.store.store import Draft
from hccdata.store.tables.provenance import FAILURES
from tests.steps.hospitals import STUDY as HOSPITAL_STUDY
from tests.steps.hospitals import add_hospital, run
from tests.support import FIRST_ORDER, GRID, Project, ball, write_image

STUDY = "{train_on: main, outcome: recurrence, features: basic, selection: none, validation: {folds: 2, repeats: 1}}"


@pytest.fixture
def measured(project):
    project.add_cohort(patients=24)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.run()
    return project


def redraw(project, radius):
    write_image(project.root / "data/main/P001_mask.nii.gz", ball(radius))
    project.run(features=["basic"])


def stored_files(project):
    return {
        file
        for folder in ("blobs", "tables", "features")
        for file in (project.root / "store" / folder).glob("*/*")
    }


def test_verify_finds_each_missing_or_altered_file(measured):
    assert measured.cli("gc", "--older-than", 0, "--yes").status == 0
    assert measured.cli("verify").status == 0
    files = stored_files(measured)
    assert len(files) > 10
    for file in files:
        content = file.read_bytes()
        file.write_bytes(content[:20] + bytes([content[20] ^ 1]) + content[21:])
        altered = measured.cli("verify")
        file.unlink()
        missing = measured.cli("verify")
        file.write_bytes(content)
        assert (altered.status, missing.status) == (1, 1)
        assert f"{file.name} altered" in " ".join(altered.out.split())
        assert f"{file.name} missing" in " ".join(missing.out.split())


def test_verify_finds_values_that_a_snapshot_lacks(measured):
    store = measured.context().store
    snapshot = store.current("main", "features", "basic")
    store.values(snapshot.feature_version).remove([store.read(snapshot, "members")["fingerprint"][0]])
    assert "the values of 1 items are missing" in measured.cli("verify").out


def test_gc_shows_first_and_keeps_what_is_recent(measured):
    redraw(measured, 3)
    before = stored_files(measured)
    assert "Nothing to remove" in measured.cli("gc", "--yes").out
    shown = measured.cli("gc", "--older-than", 0)
    assert "2 snapshots" in shown.out and "Nothing was removed" in shown.out
    assert stored_files(measured) == before


def test_gc_keeps_what_is_current_tagged_or_behind_a_model(measured):
    measured.write("studies/rfs.yaml", STUDY)
    measured.run()
    redraw(measured, 2)
    between = now()
    redraw(measured, 3)
    store = measured.context().store
    with store.catalog.writing() as session:
        session.add(
            Tag(
                name="sent",
                snapshot_ids=[one.id for one in store.catalog.rows(Snapshot, replaced_at=None)],
                model_ids=[],
            )
        )
    redraw(measured, 5)
    (stray := measured.root / "store/blobs/ab/.left.partial").parent.mkdir(exist_ok=True)
    stray.write_text("of a killed run")
    current = [
        measured.sql(f"from {view} order by all") for view in ("features.basic", "lineage", "predictions")
    ]
    volumes = "select list(original_shape_VoxelVolume) from feature_history.basic where patient_id = 'P001'"
    assert len(measured.one(volumes)) == 4

    assert measured.cli("gc", "--older-than", 0, "--yes").status == 0
    kept = sorted(measured.one(volumes))
    assert kept == pytest.approx([ball(radius).sum() * GRID.voxel_mm3 for radius in (3, 4, 5)])
    for view, rows in zip(("features.basic", "lineage", "predictions"), current, strict=True):
        assert measured.sql(f"from {view} order by all").equals(rows)
    assert not stray.exists() and measured.cli("verify").status == 0
    assert "Nothing to remove" in measured.cli("gc", "--older-than", 0).out
    assert measured.cli("sql", "from features.basic", "--as-of", "sent").status == 0
    finished = measured.cli("sql", "from features.basic", "--as-of", between.isoformat())
    assert finished.status == 1 and "`gc` has removed" in finished.err
    # What went is computed again, and no cache points to its mask.
    write_image(measured.root / "data/main/P001_mask.nii.gz", ball(2))
    assert measured.run(features=["basic"])["features/basic"].computed == 1
    assert measured.cli("score", "rfs", "main").status == measured.cli("verify").status == 0


def test_gc_waits_for_a_step_that_has_not_recorded_its_files(measured):
    store = measured.context().store

    def collect():
        with store.in_use(alone=True):
            return find_garbage(store, now())

    with ThreadPoolExecutor() as threads, store.in_use():
        collecting = threads.submit(collect)
        assert wait([collecting], 0.3).not_done


def test_a_copy_works_without_its_original(measured, tmp_path):
    copy = Project(shutil.copytree(measured.root, tmp_path / "copy"))
    expected = measured.sql("from features.basic order by all")
    shutil.rmtree(measured.root)
    assert copy.sql("from features.basic order by all").equals(expected)
    write_image(
        copy.root / "data/main/P002.nii.gz",
        np.arange(np.prod(GRID.shape), dtype=np.int16).reshape(GRID.shape),
    )
    assert copy.run()["features/basic"].computed == 1
    assert (copy.root / "hcc.duckdb").resolve().is_relative_to(copy.root / "store")
    assert copy.cli("verify").status == 0


def test_a_store_without_its_catalog_is_not_taken_for_empty(measured, monkeypatch):
    monkeypatch.delenv("HCCDATA_CATALOG", raising=False)
    (measured.root / "store/catalog.sqlite").unlink(missing_ok=True)
    with pytest.raises(HccdataError, match="restore the catalog"):
        measured.context()
    assert measured.cli("gc", "--older-than", 0, "--yes").status == 2


def test_gc_removes_nothing_from_a_damaged_store(project):
    add_hospital(project)
    project.write("studies/s.yaml", HOSPITAL_STUDY)
    model = run(project)
    store, before = project.context().store, stored_files(project)
    table = store.current("main", "models", "s").tables["predictions"]
    for file in (store.tables.path(table), store.blobs.path(store.catalog.rows(Model, id=model)[0].blob)):
        content = file.read_bytes()
        file.write_bytes(content[:100])
        assert "hccdata verify" in project.cli("gc", "--older-than", 0, "--yes").err
        file.write_bytes(content)
    assert stored_files(project) == before


def test_the_weights_that_a_feature_version_names_are_kept_and_verified(project):
    store = project.context().store
    weights = store.blobs.put(b"copied from a folder")
    version = FeatureVersion(
        id="v", extractor="nuclei", algorithm_version=1, definition={"nuclei_weights": weights}
    )
    attempt = Attempt(cohort="main", stage="features", name="nuclei", inputs={})
    store.commit(attempt, Draft({"failures": FAILURES.frame()}, version))
    assert not find_garbage(store, now())
    store.blobs.path(weights).unlink()
    assert f"{weights} missing" in " ".join(project.cli("verify").out.split())


def test_a_damaged_file_ends_in_advice(project):
    add_hospital(project)
    project.write("studies/s.yaml", HOSPITAL_STUDY)
    model = run(project)
    for folder, command in (("tables", ["sql", "from clinical"]), ("blobs", ["reproduce", model])):
        for file in (project.root / "store" / folder).glob("*/*"):
            file.write_bytes(file.read_bytes()[:100])
        assert "hccdata verify" in project.cli(*command).err
