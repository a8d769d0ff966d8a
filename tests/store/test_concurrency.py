import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import duckdb
import polars as pl

import hccdata
from hccdata.store.verification import verify
from tests.support import Project

ROUNDS = 5
COHORTS = ["a", "a", "b", "c"]
# In one commit, all of a cohort's rows have the same round, and there are as many as it says.
HALF_COMMITS = """
select cohort from features.imported group by cohort
having count(distinct round) > 1 or count(*) != 3 + max(round) or count(*) != count(distinct patient_id)
"""


def write(root, cohort, barrier):
    project = Project(root)
    for number in range(1, ROUNDS + 1):
        if barrier.wait(300) == 0:
            tables(project, number)
        barrier.wait(300)
        project.run(cohort)


def tables(project, number):
    rows = pl.DataFrame({"id": range(3 + number), "round": number, "size": range(3 + number)})
    rows.write_csv(project.root / "imported.csv")


def read(root, is_outside, done):
    workspace, queries = hccdata.open(root), 0
    while not done.wait(0.1):
        queries += 1
        if is_outside:
            with duckdb.connect((root / "hcc.duckdb").resolve(), read_only=True) as client:
                assert not client.execute(HALF_COMMITS).fetchall()
        else:
            assert workspace.sql(HALF_COMMITS).is_empty()
    return queries


def test_four_writers_and_four_readers(project):
    """Two of the writers share a cohort, and all share the values of one feature version."""
    for cohort in COHORTS:
        project.write(
            f"cohorts/{cohort}.yaml", "feature_tables: {imported: {file: imported.csv, patient_id: id}}"
        )
    tables(project, 0)
    project.run("a")
    processes = multiprocessing.get_context("spawn")
    with processes.Manager() as manager, ProcessPoolExecutor(8, processes) as pool:
        barrier, done = manager.Barrier(4), manager.Event()
        readers = [pool.submit(read, project.root, number % 2, done) for number in range(4)]
        writers = [pool.submit(write, project.root, cohort, barrier) for cohort in COHORTS]
        errors = [writer.exception() for writer in writers]
        done.set()
        assert errors == [None] * 4
        assert all(reader.result() for reader in readers)
    commits = "select cohort, count(*) from snapshots where name = 'imported' group by all order by all"
    assert project.rows(commits) == [("a", ROUNDS + 1), ("b", ROUNDS), ("c", ROUNDS)]
    assert project.one("select count(*) from features.imported") == 3 * (3 + ROUNDS)
    assert not verify(project.context().store).faults
