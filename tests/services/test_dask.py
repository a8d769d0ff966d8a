import os
import signal
import time
from contextlib import closing
from functools import partial
from operator import call

import pytest

from hccdata.errors import HccdataError
from hccdata.parallel import cluster
from hccdata.parallel.cluster import DaskExecutor
from hccdata.parallel.worker import DIED
from tests.support import FIRST_ORDER, Project, needs_services

pytestmark = needs_services
STUDY = (
    "{train_on: main, outcome: recurrence, features: [clinical, basic], validation: {folds: 3, repeats: 1}}"
)
# Stands in for SLURM: it runs the job's script here, and names the job by its process.
SBATCH = '#!/bin/sh\ncp "$1" "$0.$$"\nsetsid bash "$0.$$" > "$0.log" 2>&1 &\necho "Submitted batch job $!"\n'
SCANCEL = '#!/bin/bash\nkill -- "-$1"\n'


@pytest.fixture
def executor(tmp_path):
    with closing(DaskExecutor(os.environ["HCCDATA_TEST_DASK"], tmp_path)) as connected:
        yield connected


def test_a_worker_that_is_killed_midway_loses_no_item(executor):
    slow = "(lambda os, time: time.sleep(0.1) or os.getpid())(__import__('os'), __import__('time'))"
    results = executor.map(eval, [slow] * 40, "naps")
    first = next(results)
    os.kill(first.value, signal.SIGKILL)
    done = [first, *results]
    assert sorted(one.index for one in done) == list(range(40))
    assert not any(one.error for one in done) and len({one.value for one in done}) >= 2


def test_an_item_that_kills_every_worker_or_raises_fails_alone(executor):
    work = [partial(pow, number, 2) for number in range(12)]
    work[3], work[7] = partial(os._exit, 9), partial(int, "seven")
    done = {one.index: one for one in executor.map(call, work, "squares")}
    assert done.pop(3).error == DIED and done.pop(7).error.startswith("ValueError")
    assert {index: one.value for index, one in done.items()} == {
        n: n**2 for n in range(12) if n not in (3, 7)
    }


def test_abandoning_the_results_leaves_the_cluster_free(executor):
    results = executor.map(time.sleep, [0, *[0.5] * 9999], "naps")
    next(results)
    results.close()
    assert [done.value for done in executor.map(abs, [-1], "again")] == [1]


def test_workers_of_another_version_or_without_the_workspace_are_refused(executor, tmp_path, monkeypatch):
    blind = DaskExecutor(os.environ["HCCDATA_TEST_DASK"], tmp_path / "unmounted")
    with closing(blind), pytest.raises(HccdataError, match="cannot see the workspace"):
        list(blind.map(abs, [1], "test"))
    monkeypatch.setattr(cluster, "version", lambda _: "0.0")
    with pytest.raises(HccdataError, match=r"not 0\.0"):
        list(executor.map(abs, [1], "test"))


def test_a_run_on_dask_and_postgres_equals_a_local_one(project, tmp_path, monkeypatch):
    local = Project(tmp_path / "local")
    project.write(
        "hccdata.yaml", f"dask: {os.environ['HCCDATA_TEST_DASK']}\ncatalog: {os.environ['HCCDATA_CATALOG']}"
    )
    monkeypatch.delenv("HCCDATA_CATALOG")
    for one in (project, local):
        one.add_cohort(patients=30)
        one.write("features/basic.yaml", FIRST_ORDER)
        one.write("studies/rfs.yaml", STUDY)
        finished = one.cli("run", "main")
        assert finished.status == 0, finished.err
    for view in ("masks", "features.basic", "metrics", "predictions", "attributions"):
        assert project.sql(f"from {view} order by all").equals(local.sql(f"from {view} order by all"))
    assert not list((project.root / "store/locks").glob("*-core-*"))


def test_slurm_jobs_start_when_there_is_work(project, tmp_path, monkeypatch):
    for name, script in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    on_loopback = "scheduler_options: {host: 127.0.0.1}, worker_extra_args: [--host, 127.0.0.1]"
    project.write(
        "hccdata.yaml", f"dask: {{slurm: {{jobs: 1, cores: 1, memory: 2GB, queue: short, {on_loopback}}}}}"
    )
    project.add_cohort(patients=3)
    for _ in range(2):
        finished = project.cli("run", "main")
        assert finished.status == 0, finished.err
    [job] = tmp_path.glob("sbatch.[0-9]*")
    assert "#SBATCH -p short" in job.read_text() and "tls://127.0.0.1" in job.read_text()
    assert project.one("select count(*) from masks") == 3
