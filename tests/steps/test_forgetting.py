import base64
import gzip
import json
import re
import shutil
import sqlite3
import zlib
from contextlib import closing

import polars as pl
import pytest
from sqlmodel import SQLModel

from hccdata.steps import forgetting
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.region_pictures import draw_regions
from hccdata.steps.review import export_masks
from hccdata.store.schema import Model
from hccdata.store.verification import verify
from tests.ingest.dicom_files import VOXELS, save, seg, slices
from tests.steps import hospitals as tables
from tests.support import FIRST_ORDER, ball, write_image

ID = "P007"
STUDY = (
    "{train_on: %s, outcome: recurrence, features: [clinical, basic], selection: none, validation: holdout}"
)


def decoded(file):
    """Its bytes, and whatever they hold in compressed or encoded form."""
    content = file.read_bytes()
    yield file.name.encode() + content
    if content.startswith(b"PAR1"):
        yield pl.read_parquet(file, glob=False).write_json().encode()
    elif content.startswith(b"\x1f\x8b"):
        yield gzip.decompress(content)
    elif content.startswith(b"SQLite format"):
        with closing(sqlite3.connect(file)) as database:
            for (table,) in database.execute(
                "select name from sqlite_master where type = 'table'"
            ).fetchall():
                for cell in (cell for row in database.execute(f'select * from "{table}"') for cell in row):
                    yield (
                        zlib.decompress(cell)
                        if isinstance(cell, bytes) and cell[:1] == b"x"
                        else str(cell).encode()
                    )
    for picture in re.findall(rb"base64,((?:[\w+/=]{4})+)", content):
        yield base64.b64decode(picture + b"==")


def files_with(project, text):
    own = [project.root / name for name in ("store", "reports", "dagster_home", "exports", "forgotten")]
    files = [file for folder in own for file in folder.rglob("*") if file.is_file()]
    # Four letters turn up in base64 and in compressed bytes by chance, though not as a word of their own in text.
    word = re.compile(rb"(?<![A-Za-z0-9+])" + text.encode() + rb"(?![a-zA-Z0-9+])")
    found = [str(file.relative_to(project.root)) for file in files if any(map(word.search, decoded(file)))]
    with project.context().store.catalog.engine.connect() as catalog:
        dumped = [catalog.execute(table.select()).all() for table in SQLModel.metadata.sorted_tables]
    return found + ["the catalog"] * (text in str(dumped))


def test_after_forget_no_file_has_the_id_and_no_run_brings_it_back(project):
    data = project.add_cohort(patients=40)
    write_image(data / f"{ID}_mask.nii.gz", ball(3))
    project.write("cohorts/adults.yaml", "from: main")
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", STUDY % "main")
    project.write("studies/pooled.yaml", STUDY % "adults")
    assert project.cli("run", "main").status == 0
    project.run("adults")
    write_image(data / f"{ID}_mask.nii.gz", ball(2))
    project.run(features=["basic"])
    assert project.cli("export", "main").status == project.cli("thumbnails", "main").status == 0
    project.write(
        "cohorts/broken.yaml", "clinical: {file: broken.csv, patient_id: ID, variables: {age: Age}}"
    )
    project.write("broken.csv", f"ID,Age\n{ID},60\n{ID},61\n")
    assert ID in project.cli("run", "broken").err
    store = project.context().store
    masks = project.sql("select blob from masks where patient_id = ?", ID)["blob"]
    volume = project.one("select original_shape_VoxelVolume from features.basic where patient_id = ?", ID)
    others = project.sql("from features.basic where patient_id not like '%' || ? order by all", ID)
    kinds = {name.split("/")[1 if name.startswith("store") else 0] for name in files_with(project, ID)}
    assert kinds >= {"tables", "reports", "exports", "the catalog"}
    held_out = {model.id: held_out_of(store, model) for model in store.catalog.rows(Model)}

    finished = project.cli("forget", "adults", f"main/{ID}")
    assert finished.status == 0, finished.err
    assert files_with(project, ID) == []
    assert not store.blobs.path(masks[0]).exists()
    for file in (project.root / "store/features").glob("*/*"):
        assert volume not in pl.read_parquet(file).get_column(
            "original_shape_VoxelVolume", default=pl.Series([0.0])
        )
    assert project.sql("from features.basic order by all").equals(others)
    assert not verify(store).faults
    for model in store.catalog.rows(Model):
        rest = {one for one in held_out[model.id] if not one.endswith(ID)}
        assert held_out_of(store, model) == rest
        assert model.needs_retraining == (rest == held_out[model.id])
    assert project.one("select count(*) from models where needs_retraining")

    (project.root / "cohorts/broken.yaml").unlink()
    assert project.cli("run", "main").status == 0
    project.run("adults")
    assert files_with(project, ID) == []
    assert project.rows("select distinct needs_retraining from models where is_current") == [(False,)]
    assert project.one("select count(*) from patients") == 2 * 39
    assert (project.root / "reports/pooled/adults/index.html").exists()


def test_a_model_that_consists_of_rows_goes_at_once(project):
    project.add_cohort(patients=40)
    study = {"train_on": "main", "outcome": "recurrence", "horizons": "2 years", "features": "clinical"}
    radial = {"learners": "svm", "parameters": {"svm": {"kernel": "rbf"}}, "validation": {"repeats": 1}}
    project.write("studies/radial.yaml", json.dumps(study | radial))
    project.run()
    assert files_with(project, "support_vectors")
    assert project.cli("forget", "main", ID).status == project.cli("verify").status == 0
    assert files_with(project, "support_vectors") == [] and project.sql("from models").is_empty()
    assert project.cli("status").status == 0
    project.run()
    assert project.one("select list(verdict order by decided_at) from decisions").to_list() == [
        "promoted",
        "retired",
        "promoted",
    ]


def held_out_of(store, model):
    record = ModelRecord.of(store, model)
    return set(store.read_table(record.training_set)["patient_id"].gather(record.held_out_rows))


@pytest.mark.parametrize("patient_from", ["tag", "folder"])
def test_dicom_old_and_new_stays_out(project, patient_from):
    project.write("cohorts/main.yaml", f"dicom: pacs\npatient_from: {patient_from}")
    for number, patient in enumerate([ID, "P008"]):
        series = slices(VOXELS + number, PatientID=patient, SeriesDescription=f"scan of {patient}")
        save(project.root / "pacs" / patient, [*series, seg(series, {"Tumor": ball(2 + number)})])
    project.run()
    assert project.cli("forget", "main", ID).status == 0
    assert files_with(project, ID) == []
    save(
        project.root / "pacs" / ID / "later",
        slices(VOXELS + 5, PatientID=ID, SeriesDescription=f"scan of {ID}"),
    )
    project.run()
    assert files_with(project, ID) == []
    assert project.rows("select patient_id from masks") == [("P008",)]


@pytest.fixture
def hospitals(project):
    project.write("all.csv", "ID,Site,Age\n007,A,60\n008,A,61\n007,B,70\n")
    for site in "AB":
        table = {"file": "all.csv", "patient_id": "ID", "where": {"Site": site}, "variables": {"age": "Age"}}
        project.write(f"cohorts/{site}.yaml", json.dumps({"clinical": table}))
        project.run(site)
    return project


def test_another_hospitals_patient_of_that_id_stays(hospitals):
    assert "B read the same id from the same table" in hospitals.cli("forget", "A", "007").out
    hospitals.run("B")
    assert hospitals.rows("from clinical order by all") == [("A", "008", 61), ("B", "007", 70)]


def test_neither_a_new_store_nor_a_new_name_nor_a_spreadsheet_brings_them_back(hospitals, monkeypatch):
    hospitals.cli("forget", "A", "007")
    monkeypatch.delenv("HCCDATA_CATALOG", raising=False)
    shutil.rmtree(hospitals.root / "store")
    (hospitals.root / "cohorts/A.yaml").rename(hospitals.root / "cohorts/renamed.yaml")
    hospitals.write("all.csv", "ID,Site,Age\n7,A,60\n8,A,61\n")
    hospitals.run("renamed")
    assert hospitals.rows("select patient_id from patients") == [("8",)]
    hospitals.write("forgotten/key", "another")
    hospitals.write("all.csv", "ID,Site,Age\n7,A,60\n")
    finished = hospitals.cli("run", "renamed")
    assert finished.status == 2 and "forgotten/key is missing or altered" in finished.err


def test_the_history_under_a_cohorts_earlier_name_goes_too(hospitals):
    (hospitals.root / "cohorts/A.yaml").rename(hospitals.root / "cohorts/renamed.yaml")
    hospitals.run("renamed")
    assert hospitals.cli("forget", "renamed", "008").status == 0
    assert hospitals.one("select count(*) from feature_history.clinical where patient_id = '008'") == 0


@pytest.mark.parametrize("killed_in", ["_record", "_empty_caches"])
def test_an_interrupted_forget_is_finished_by_the_next(project, monkeypatch, killed_in):
    project.add_cohort(patients=9)
    project.run()
    with monkeypatch.context() as patch:
        patch.setattr(forgetting, killed_in, lambda *_: project.root.read_text())
        assert project.cli("forget", "main", ID).status
    assert not verify(project.context().store).faults
    assert project.cli("forget", "main", ID).status == 0
    assert files_with(project, ID) == []


def test_a_typo_forgets_nobody(hospitals):
    for arguments, words in [(("A", "07"), "See the view"), (("a", "007"), 'Did you mean "A"')]:
        finished = hospitals.cli("forget", *arguments)
        assert finished.status == 2 and words in finished.err
    assert not (hospitals.root / "forgotten").exists()


def test_a_cohorts_only_patient_takes_no_namesake_along(hospitals):
    assert "gone from B, and" in hospitals.cli("forget", "B", "007").out
    hospitals.run("A"), hospitals.run("B")
    assert hospitals.rows("from clinical order by all") == [("A", "007", 60), ("A", "008", 61)]


def test_a_cohort_that_reads_the_same_row_loses_it_too(project):
    project.write("all.csv", "ID,Site,Age\nZoë/1,A,60\n2,A,61\n3,B,70\n")
    for name, where in {"all": {}, "old": {}, "A": {"Site": "A"}}.items():
        table = {"file": "all.csv", "patient_id": "ID", "where": where, "variables": {"age": "Age"}}
        project.write(f"cohorts/{name}.yaml", json.dumps({"clinical": table}))
        project.run(name)
        project.write("all.csv", (project.root / "all.csv").read_text() + f"{name}4,B,50\n")
    (project.root / "cohorts/old.yaml").unlink()
    assert project.cli("forget", "A", "Zoe\u0308/1").status == 0
    project.run("all")
    assert files_with(project, "Zoë") == []


def test_drafted_manifests_pictures_of_regions_and_old_exports_go(project):
    data = project.add_cohort(patients=9)
    project.write("features/basic.yaml", FIRST_ORDER)
    rows = pl.read_csv(data / "images.csv").with_columns(pl.col("image", "mask").str.replace("^", f"{data}/"))
    manifest = project.write("manifests/main.csv", rows.write_csv(separator=";"))
    project.write("cohorts/main.yaml", "images: manifests/main.csv")
    project.run()
    draw_regions(project.context(), "main", "basic")
    project.write(f"exports/main/{ID}_0123456789ab.nii.gz", "of a scan that `gc` has removed")
    other = project.write(f"exports/main/{ID}0_0123456789ab.nii.gz", "")
    assert project.cli("forget", "main", ID).status == 0
    assert files_with(project, ID) == [] and other.exists()
    assert pl.read_csv(manifest, separator=";").equals(rows.remove(patient_id=ID))


def test_stray_files_and_corrections_bring_no_id_back(project):
    project.write("cohorts/main.yaml", "dicom: pacs")
    for number, patient in enumerate([ID, "P008"]):
        series = slices(VOXELS + number, PatientID=patient)
        save(project.root / "pacs" / patient, [*series, seg(series, {"Tumor": ball(2 + number)})])
        project.write(f"pacs/{patient}/notes.txt", f"about {patient}")
    project.run()
    *_, mask = export_masks(project.context(), "main", [ID], ".nii.gz", project.root / "exports")
    write_image(project.root / "corrections/main" / mask.name, ball(1))
    assert project.cli("forget", "main", ID).status == 0
    project.run()
    assert files_with(project, ID) == []
    assert project.rows("select source from notices") == [("pacs/P008/notes.txt",)]


def test_a_short_id_takes_no_other_patients_failure_along(project):
    data = project.add_cohort(patients=2)
    project.write("hccdata.yaml", "max_failed_fraction: 1")
    project.write("cohorts/main.yaml", "images: data/main/images.csv")
    (data / "images.csv").write_text("patient_id,image\nfile,P000.nii.gz\n2,absent.nii.gz\n")
    project.run()
    assert "file" in project.one("select message from failures").replace(",", " ").split()
    assert project.cli("forget", "main", "file").status == 0
    assert project.rows("select patient_id, message from failures") == [("2", forgetting.ERASED)]


def test_a_patient_whom_only_a_derived_cohorts_model_keeps_is_found(project):
    clinical = tables.add_hospital(project)
    project.write("cohorts/drawn.yaml", "from: main")
    project.write("studies/s.yaml", tables.STUDY.replace("main", "drawn"))
    tables.run(project, "drawn")
    for file in (clinical, project.root / "main_texture.csv"):
        pl.read_csv(file).remove(ID="MAIN-007").write_csv(file)
    tables.run(project, "drawn")
    assert project.cli("gc", "--older-than", 0, "--yes").status == 0
    assert files_with(project, "MAIN-007")
    assert project.cli("forget", "main", "MAIN-007").status == 0
    assert files_with(project, "MAIN-007") == []


def test_a_drafted_manifest_may_lose_its_last_row(project):
    data = project.add_cohort(patients=1)
    project.write("manifests/main.csv", f"patient_id,image\nP000,{data}/P000.nii.gz\n")
    project.write("cohorts/main.yaml", "images: manifests/main.csv")
    project.run()
    assert project.cli("forget", "main", "P000").status == 0
    project.run()
    assert project.sql("from patients").is_empty()
