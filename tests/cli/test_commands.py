import json
import subprocess
import sys

import pytest

from tests.support import FIRST_ORDER, REPOSITORY, Project


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("trained"))
    project.add_cohort(patients=30)
    project.add_cohort("other", patients=4, seed=1)
    project.write("features/basic.yaml", FIRST_ORDER)
    project.write(
        "studies/early-rfs.yaml", "train_on: main\noutcome: recurrence\nfeatures: [clinical, basic]"
    )
    project.run()
    return project


def test_score_prints_risks_and_lineage_reaches_the_files(trained):
    scored = trained.cli("score", "early-rfs", "other")
    assert (scored.status, scored.out.count("P00")) == (0, 4), scored.err
    traced = trained.cli("lineage", "early-rfs", "other", "P002").out
    for source, digest in trained.rows(
        "select source, digest from sources where cohort = 'other' and patient_id = 'P002'"
    ):
        assert source in traced
        assert digest in traced
    assert "stale" not in trained.cli("status").out


def test_sql_formats(trained, tmp_path):
    query = "select 1.5 as a, sum(2) as b, '=1+1' as c, '-3' as d, null as e, [1, 2] as f"
    assert json.loads(trained.cli("sql", query, "--format", "json").out) == [
        {"a": 1.5, "b": 2, "c": "=1+1", "d": "-3", "e": None, "f": [1, 2]}
    ]
    trained.cli("sql", query, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'a,b,c,d,e,f\n1.5,2,\'=1+1,-3,,"[1, 2]"\n'
    assert trained.cli(
        "sql", "select count(*) as patients from clinical where cohort = 'main'"
    ).out.split() == ["patients", "--------", "30"]


def test_sql_writes_types_that_polars_lacks(trained):
    query = "select histogram(2) as a, union_value(n := 1) as b, 3::bignum as c, '101'::bit as d"
    assert json.loads(trained.cli("sql", query, "--format", "json").out) == [
        {"a": {"2": 1}, "b": "1", "c": "3", "d": "101"}
    ]


def test_the_clinical_feature_set_can_be_named(trained):
    assert list(trained.run(features=["clinical"])) == ["clinical", "images", "slides", "patients"]


@pytest.mark.parametrize(
    "example", sorted((REPOSITORY / "sql/examples").glob("*.sql")), ids=lambda path: path.name
)
def test_example_queries_run(trained, example):
    assert trained.cli("sql", "--", example.read_text()).status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "mian"], 'Did you mean "main"?'),
        (["run", "other", "--study", "early-rfs"], "hccdata score early-rfs other"),
        (["score", "early-rfs", "other", "--model", "x"], 'no model "x"'),
        (["run", "main", "--features", "clinicl"], 'Did you mean "clinical"?'),
        (["sql", "from nowhere"], "nowhere"),
        (["sql", "/* nothing */"], "The query is empty"),
        (["sql", "select 1", "--out", "rows.parquet"], "copy (...) to 'rows.parquet'"),
        (["lineage", "early-rfs", "main", "P0001"], "Did you mean"),
    ],
)
def test_a_wrong_call_exits_with_2(trained, arguments, message):
    finished = trained.cli(*arguments)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["sql", "select 1"]])
def test_quick_commands_load_no_heavy_library(trained, arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from hccdata.cli.main import main; main()"
    found = subprocess.run(
        [sys.executable, "-c", script, "-w", trained.root, *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {"dagster", "torch", "numba", "sklearn", "SimpleITK", "alembic"} & set(found.stdout.split())


def test_too_many_failures_block_what_follows_and_dagster_learns_no_patient(project):
    data = project.add_cohort(patients=5)
    project.write("features/basic.yaml", FIRST_ORDER)
    (data / "P003.nii.gz").write_text("spoilt")
    blocked = project.cli("run", "main")
    assert blocked.status == 1
    assert "data/main/P003.nii.gz" in blocked.out
    assert project.sql("from snapshots where name = 'basic'").is_empty()

    project.write("hccdata.yaml", "max_failed_fraction: 0.2")
    assert project.cli("run", "main").status == 0
    assert project.one("select count(*) from features.basic") == 4

    (data / "clinical.csv").write_text((data / "clinical.csv").read_text().replace("P004", "P003"))
    refused = project.cli("run", "main")
    assert refused.status == 2
    assert '"P003"' in refused.err
    assert "Traceback" not in refused.err
    assert not [
        file
        for file in (project.root / "dagster_home").rglob("*")
        if file.is_file() and b"P003" in file.read_bytes()
    ]
