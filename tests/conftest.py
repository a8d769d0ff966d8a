import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from hccdata.workspace.settings import CATALOG_VARIABLE, DASK_VARIABLE
from tests.support import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _restore_environment():
    """Commands set HCCDATA_WORKSPACE and DAGSTER_HOME for the code location."""
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def _own_catalog(_restore_environment):
    """Under `make test-services`, each test's catalog is a fresh database. A developer's own settings never count."""
    for variable in (CATALOG_VARIABLE, DASK_VARIABLE):
        os.environ.pop(variable, None)
    if server := os.environ.get("HCCDATA_TEST_POSTGRES"):
        import psycopg2

        name = f"test_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(server)) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"create database {name}")
        os.environ[CATALOG_VARIABLE] = f"{server}/{name}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "workspace")
