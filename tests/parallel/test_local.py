import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from operator import call

import psutil

from hccdata.parallel.local import LocalExecutor
from hccdata.parallel.worker import DIED


def test_a_dead_worker_or_an_error_fails_only_its_item(tmp_path):
    work = [partial(pow, number, 2) for number in range(12)]
    work[3], work[7] = partial(os._exit, 9), partial(int, "seven")
    with closing(LocalExecutor(2, tmp_path)) as executor:
        done = {one.index: one for one in executor.map(call, work, "squares")}
    assert done.pop(3).error == DIED
    assert done.pop(7).error.startswith("ValueError")
    assert {index: one.value for index, one in done.items()} == {
        n: n**2 for n in range(12) if n not in (3, 7)
    }


def test_workers_compute_on_one_thread(tmp_path):
    with closing(LocalExecutor(1, tmp_path)) as executor:
        [done] = executor.map(eval, ["__import__('polars').thread_pool_size()"], "threads")
    assert done.value == 1


def test_two_runs_share_one_budget_of_cores(tmp_path):
    span = "(lambda time: (time.monotonic(), time.sleep(0.05) or time.monotonic()))(__import__('time'))"

    def run(_):
        with closing(LocalExecutor(1, tmp_path)) as executor:
            return [done.value for done in executor.map(eval, [span] * 5, "spans")]

    with ThreadPoolExecutor() as threads:
        spans = sorted(one for found in threads.map(run, range(2)) for one in found)
    assert len(spans) == 10
    assert all(spans[index][1] <= spans[index + 1][0] for index in range(9))


def test_abandoning_the_results_stops_the_work(tmp_path):
    with closing(LocalExecutor(1, tmp_path)) as executor:
        results = executor.map(time.sleep, [0, 3600, 3600], "naps")
        next(results)
        results.close()
        assert [done.value for done in executor.map(abs, [-1], "again")] == [1]


def test_workers_exit_with_a_killed_parent(tmp_path):
    script = (
        "import os, sys, time, pathlib, operator; from hccdata.parallel.local import LocalExecutor\n"
        "for done in LocalExecutor(1, pathlib.Path(sys.argv[1])).map(operator.call, [os.getpid], ''):\n"
        "    print(done.value, flush=True); time.sleep(600)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([worker], timeout=20)
    assert not alive or worker.status() == psutil.STATUS_ZOMBIE
