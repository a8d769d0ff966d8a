import pytest

from hccdata.clinical.records import read_records
from hccdata.workspace.folder import WorkspaceFolder


@pytest.fixture
def records(project):
    """Reads a table, or else t.xlsx, whose id column is ID, with these further keys of its entry."""

    def read(table, keys, cohort=""):
        file = project.write("t.csv", table).name if table else "t.xlsx"
        project.write("cohorts/main.yaml", f"clinical: {{file: {file}, patient_id: ID, {keys}}}\n{cohort}")
        workspace = WorkspaceFolder(project.root)
        return read_records(workspace, workspace.cohort("main"), "cohorts/main.yaml")

    return read
