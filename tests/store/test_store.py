import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from hccdata.errors import DefinitionError
from hccdata.store import sources
from hccdata.store.schema import ValueFile
from hccdata.store.store import Store
from hccdata.workspace.folder import WorkspaceFolder
from tests.support import FIRST_ORDER, Project

DUCKDB_1 = Path(sys.prefix) / "duckdb1"
READ_EVERY_VIEW = """
import duckdb, json, sys
client = duckdb.connect(sys.argv[1], read_only=True, config={"autoinstall_known_extensions": False})
views = client.execute("select schema_name || '.' || view_name from duckdb_views() where not internal").fetchall()
print(json.dumps({"version": duckdb.__version__} | {view: len(client.execute(f"from {view}").fetchall()) for view, in views}))
"""


def store_in(folder):
    return Store(WorkspaceFolder.create(folder))


def rows(*fingerprints):
    return pl.DataFrame(
        {"fingerprint": [str(one) for one in fingerprints], "value": [float(one) for one in fingerprints]}
    )


def test_migrations_build_the_declared_schema(tmp_path):
    with store_in(tmp_path).catalog.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_newer_format_is_refused(tmp_path):
    with store_in(tmp_path).catalog.engine.begin() as connection:
        connection.exec_driver_sql("update alembic_version set version_num = '9999'")
    with pytest.raises(DefinitionError, match="format 9999"):
        store_in(tmp_path)


def test_few_new_rows_leave_the_base_alone(tmp_path):
    store = store_in(tmp_path)
    values = store.values("v")

    def commit(*parts):
        for part in parts:
            values.add(part)
        values.merge()
        return {
            file.role: (file.row_count, file.path)
            for file in store.catalog.rows(ValueFile, superseded_at=None)
        }

    base = commit(rows(*range(100)))["base"]
    commit(rows(100))
    files = commit(rows(101, 102), rows(102, 5))
    assert (files["base"], files["tail"][0], len(files)) == (base, 3, 2)
    assert [count for count, _ in commit(rows(*range(103, 115))).values()] == [115]
    assert values.read(pl.Series(["5", "102"])).sort("value").equals(rows(5, 102))


def test_a_source_is_read_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "COARSEST_TICK_NS", -(10**9))
    read, file_digest = [], sources.file_digest
    monkeypatch.setattr(sources, "file_digest", lambda path: read.append(path) or file_digest(path))
    file = tmp_path / "scan"
    file.write_bytes(b"abc")
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert store_in(tmp_path).sources.of(["scan", "absent"]) == {"scan": abc, "absent": None}
    assert (store_in(tmp_path).sources.of(["scan"]), len(read)) == ({"scan": abc}, 1)
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"abd")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert store_in(tmp_path).sources.of(["scan"])["scan"] != abc


@pytest.mark.parametrize("client", ["1.", "2."])
def test_stock_clients_read_every_view(tmp_path, client):
    if client == "1." and not DUCKDB_1.is_dir():
        pytest.skip("`make install` adds the DuckDB 1.0 client")
    project = Project(tmp_path / "it's [a] study=1 *")
    project.add_cohort(patients=30)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write("studies/rfs.yaml", "train_on: main\noutcome: recurrence\nfeatures: [clinical, basic]")
    project.run()
    environment = os.environ | ({"PYTHONPATH": str(DUCKDB_1)} if client == "1." else {})
    found = subprocess.run(
        [sys.executable, "-c", READ_EVERY_VIEW, project.root / "hcc.duckdb"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert found.returncode == 0, found.stderr
    counts = json.loads(found.stdout)
    assert counts.pop("version").startswith(client)
    assert counts == {view: project.one(f"select count(*) from {view}") for view in counts}
    assert counts["features.basic"] == counts["main.clinical"] == 30
    # Three files for each patient, under the model and its clinical-only comparator.
    assert counts["main.lineage"] == 30 * 3 * 2


def test_a_moved_workspace_computes_nothing(project, tmp_path):
    project.add_cohort(patients=3)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.run()
    published = (project.root / "hcc.duckdb").readlink()
    moved = Project(shutil.move(project.root, tmp_path / "moved"))
    assert moved.one("select count(*) from features.basic") == 3
    assert (moved.root / "hcc.duckdb").readlink() != published
    assert not any(result.computed for result in moved.run().values())


def test_results_that_polars_lacks_a_form_for(project):
    assert project.sql("select interval 3 day as a, 2 as a").to_dicts() == [{"a": "3 days", "a_1": 2}]


def test_an_empty_store_has_every_view(project):
    for view in (
        "patients",
        "clinical",
        "outcomes",
        "images",
        "masks",
        "feature_catalog",
        "snapshots",
        "failures",
        "models",
        "metrics",
        "predictions",
        "lineage",
    ):
        assert project.sql(f"from {view}").is_empty()
