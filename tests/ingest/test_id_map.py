import pytest

from hccdata.errors import DataError
from hccdata.ingest.id_map import IdMap, read_id_map
from hccdata.ingest.tables import read_table
from hccdata.workspace.folder import WorkspaceFolder


def id_map(project, rows):
    project.write("ids.csv", f"hospital_id,study_id\n{rows}")
    project.write("cohorts/main.yaml", "id_map: ids.csv")
    workspace = WorkspaceFolder(project.root)
    return read_id_map(workspace, workspace.cohort("main").id_map)


def test_numbers_match_without_their_zeros_and_study_ids_pass(project):
    found = id_map(project, "0048213,S1\n07,S2\n007,S3\n")
    assert [found.study_id(one) for one in ("48213", "S1", "007", "7", "9")] == ["S1", "S1", "S3", None, None]


def test_an_unknown_number_is_refused_without_being_quoted(project):
    table = read_table(project.write("t.csv", "MRN,Age\n48213,60\n99887,70\n"), "t.csv")
    with pytest.raises(DataError, match=r"t.csv, row 3.*not in ids.csv") as refusal:
        id_map(project, "48213,S1\n").patient_ids(table, "MRN")
    assert "99887" not in str(refusal.value)


@pytest.mark.parametrize(("rows", "message"), [("1,A\n1,B\n", "another study id"), ("1,2\n2,3\n", "prefix")])
def test_a_map_that_could_confuse_patients_is_refused(project, rows, message):
    with pytest.raises(DataError, match=message):
        id_map(project, rows)


def test_a_map_without_a_header_is_refused_without_being_quoted(project):
    project.write("ids.csv", "H48213,S1\nH99887,S2\n")
    project.write("cohorts/main.yaml", "id_map: ids.csv")
    workspace = WorkspaceFolder(project.root)
    with pytest.raises(DataError, match="or no header") as refusal:
        read_id_map(workspace, workspace.cohort("main").id_map)
    assert "48213" not in str(refusal.value)


@pytest.mark.parametrize(("written", "message"), [("NA", "is missing"), ("1.23457E+11", "has rounded")])
def test_ids_that_would_merge_patients_are_refused(project, written, message):
    table = read_table(project.write("t.csv", f"ID,Age\n1,60\n{written},70\n"), "t.csv")
    with pytest.raises(DataError, match=f"row 3.*{message}"):
        IdMap().patient_ids(table, "ID")


def test_ids_guarded_against_spreadsheets_keep_their_zeros(project):
    table = read_table(project.write("t.csv", 'ID,Age\n="007",60\n'), "t.csv")
    assert IdMap().patient_ids(table, "ID").to_list() == ["007"]
