"""A store of each format, as the release that wrote it left it. To add one, pack a run of the first one's files."""

import json
import tarfile
from pathlib import Path

import pytest

from hccdata.store.schema import FORMAT
from tests.support import Project

STORES = sorted((Path(__file__).parent / "formats").glob("*.tar.xz"))


def test_every_format_has_its_store():
    assert [int(store.name[:4]) for store in STORES] == list(range(1, int(FORMAT) + 1))


@pytest.mark.parametrize("archive", STORES, ids=lambda archive: archive.name[:4])
def test_a_store_opens_whole_and_its_model_scores(archive, tmp_path):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    project = Project(tmp_path)
    for query, rows in json.loads((tmp_path / "answers.json").read_text()).items():
        assert json.loads(project.sql(query).write_json()) == rows
    assert project.cli("verify").status == 0
    assert project.cli("sql", "from models where is_current", "--as-of", "2999-01-01").out.count("rfs") == 1

    scores = "select risk from predictions where cohort = ? and is_current order by patient_id"
    project.write("cohorts/again.yaml", (tmp_path / "cohorts/main.yaml").read_text())
    finished = project.cli("score", "rfs", "again")
    assert finished.status == 0, finished.err
    assert project.sql(scores, "again")["risk"].to_list() == pytest.approx(
        project.sql(scores, "scored")["risk"].to_list()
    )
    assert project.cli("gc", "--older-than", 0, "--yes").status == project.cli("verify").status == 0
