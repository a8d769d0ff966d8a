"""What stops a run on Dask. tests/services has the runs that succeed."""

from contextlib import closing

import pytest

from hccdata.errors import HccdataError

distributed = pytest.importorskip("distributed")
from hccdata.parallel import cluster  # noqa: E402


def test_a_step_gives_up_once_there_is_no_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr(cluster, "use_one_thread", lambda: None)
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=1, **options) as local,
        closing(cluster.DaskExecutor(local.scheduler_address, tmp_path)) as executor,
    ):
        assert sorted(done.value for done in executor.map(abs, range(-20, 0), "test")) == list(range(1, 21))
        local.scale(0)
        local.sync(local._correct_state)
        with pytest.raises(HccdataError, match="no worker"):
            list(executor.map(abs, [1], "test"))


def test_jobs_that_slurm_refuses_stop_the_step(tmp_path, monkeypatch):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho invalid partition >&2\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm = {
        "jobs": 2,
        "cores": 1,
        "memory": "2GB",
        "security": None,
        "scheduler_options": {"host": "127.0.0.1"},
    }
    with (
        closing(cluster.DaskExecutor(slurm, tmp_path)) as executor,
        pytest.raises(HccdataError, match="invalid partition"),
    ):
        list(executor.map(abs, [1], "test"))
