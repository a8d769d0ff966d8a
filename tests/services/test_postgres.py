import os

import pytest
from sqlalchemy import inspect

from hccdata.store.schema import Tenure
from tests.services.start import free_port
from tests.support import FIRST_ORDER, Project, needs_services

STUDY = "{train_on: main, outcome: recurrence, features: clinical, validation: {folds: 2, repeats: 1}}"


@pytest.fixture
def url(monkeypatch):
    """A fresh database, which no workspace uses until its file says so."""
    found = os.environ["HCCDATA_CATALOG"]
    monkeypatch.delenv("HCCDATA_CATALOG")
    return found


def small(project):
    project.write("main.csv", "ID,Age\n1,60\n")
    project.write("cohorts/main.yaml", "clinical: {file: main.csv, patient_id: ID}")
    return project


@needs_services
def test_one_setting_moves_the_catalog_and_dagster(project, url):
    project.add_cohort(patients=24)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", STUDY)
    project.run()
    views = ("snapshots", "models", "features.basic", "predictions")
    before = [project.sql(f"from {view} order by all") for view in views]
    project.write("hccdata.yaml", f"catalog: {url}")
    assert project.cli("run", "main").status == 0
    assert all(
        project.sql(f"from {view} order by all").equals(rows)
        for view, rows in zip(views, before, strict=True)
    )
    assert not [*project.root.rglob("*.sqlite"), *project.root.rglob("*.db")]
    catalog = project.context().store.catalog
    with catalog.engine.connect() as connection:
        assert connection.exec_driver_sql("select status from public.runs").all() == [("SUCCESS",)]
    assert "snapshot" not in inspect(catalog.engine).get_table_names("public")
    project.add_cohort(patients=26)
    project.run()
    assert len(catalog.rows(Tenure)) >= 1 and project.cli("verify").status == 0

    project.write("hccdata.yaml", "")
    finished = project.cli("status")
    assert finished.status == 2 and "Name the database that holds its catalog" in finished.err


@needs_services
@pytest.mark.parametrize("has_run", [False, True])
def test_a_database_serves_one_workspace(project, url, tmp_path, has_run):
    other = small(Project(tmp_path / "other"))
    if has_run:
        other.run()
    for one in (small(project), other):
        one.write("hccdata.yaml", f"catalog: {url}")
    project.run()
    finished = other.cli("gc", "--yes")
    assert finished.status == 2 and "belongs to another workspace" in finished.err
    assert (other.root / "store/catalog.sqlite").exists() == has_run


@needs_services
def test_a_move_that_was_killed_at_its_end_is_finished(project, url):
    small(project).run()
    file = project.root / "store/catalog.sqlite"
    content = file.read_bytes()
    project.write("hccdata.yaml", f"catalog: {url}")
    project.context()
    file.write_bytes(content)
    assert project.one("select count(*) from snapshots") == 2 and not file.exists()


def test_a_server_that_is_down_is_named_without_its_password(project):
    project.write("hccdata.yaml", f"catalog: postgresql://me:hunter2@127.0.0.1:{free_port()}/hcc")
    finished = project.cli("status")
    assert (
        finished.status == 1
        and "The catalog cannot be used" in finished.err
        and "hunter2" not in finished.err
    )
    project.write("hccdata.yaml", "catalog: mysql://me:hunter2@127.0.0.1/hcc")
    finished = project.cli("status")
    assert finished.status == 2 and "postgresql://user@host" in finished.err and "hunter2" not in finished.err
