"""The fan-out over Dask's workers, which must see the workspace and its sources at the same paths."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker, Security, Status

from hccdata.errors import HccdataError
from hccdata.parallel.executor import Done, attempt
from hccdata.parallel.reporting import Reporting
from hccdata.parallel.worker import DIED, use_one_thread

# Results wait in the workers' memory until the step takes them, so only so many items are out at once.
ITEMS_PER_WORKER = 3
PATIENCE_SECONDS, QUEUE_SECONDS = 30 * 60, 24 * 3600
"""How long a step waits without any worker, and for the first of SLURM's."""


class DaskExecutor(Reporting):
    """Dask runs the items of a worker that dies again, and gives up on one that kills several."""

    def __init__(
        self, scheduler: str | dict[str, Any], shared_folder: Path, log: Callable[[str], None] | None = None
    ) -> None:
        """`scheduler` is an address, or the arguments of a `SLURMCluster` with the number of its `jobs`."""
        self._scheduler, self._folder, self._log = scheduler, shared_folder, log
        self._cluster: Any = None
        self._has_worked = False

    @property
    def workers(self) -> int:
        if isinstance(self._scheduler, dict):
            return self._scheduler["jobs"] * self._scheduler["cores"]
        return sum(self._client.nthreads().values()) or 1

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()
        if self._cluster:
            self._cluster.close()

    @cached_property
    def _client(self) -> Client:
        """Connected only when there is work, so that an idle run asks SLURM for nothing."""
        if isinstance(self._scheduler, dict):
            self._cluster = _slurm_cluster(self._scheduler, self._folder)
        try:
            return Client(self._cluster or self._scheduler, set_as_default=False)
        except OSError:
            raise HccdataError(
                f"No Dask scheduler answers at {self._scheduler}. Start it, or remove `dask:` from hccdata.yaml."
            ) from None

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]:
        client, waiting, ours = self._client, iter(enumerate(items)), version("hccdata")
        if not client.nthreads():
            self.note(f"{label}: waiting for Dask's first worker")
        positions: dict[Future, int] = {}
        finished: SimpleQueue[Future] = SimpleQueue()

        def top_up() -> None:
            for index, item in islice(waiting, max(ITEMS_PER_WORKER * self.workers - len(positions), 0)):
                # In a closure, since Dask would take a tuple that starts with a function for a task of its own.
                future = client.submit(_task(ours, str(self._folder), function, index, item), pure=False)
                positions[future] = index
                future.add_done_callback(finished.put)

        try:
            top_up()
            while positions:
                index = positions.pop(future := self._next(finished))
                try:
                    yield future.result()
                except KilledWorker:
                    yield Done(index, error=DIED)
                top_up()
        finally:
            client.cancel(list(positions))

    def _next(self, finished: SimpleQueue[Future]) -> Future:
        """Dask itself would wait for ever once its workers have gone, as when SLURM's jobs reach their walltime."""
        patience = QUEUE_SECONDS if self._cluster and not self._has_worked else PATIENCE_SECONDS
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < patience:
            try:
                future = finished.get(timeout=min(patience, 10))
            except Empty:
                if self._client.nthreads():
                    last_seen = time.monotonic()
            else:
                self._has_worked = True
                return future
        raise HccdataError(
            f"Dask has had no worker for {patience / 60:g} minutes. Start some, or with SLURM check the queue and "
            "`walltime`. The same command resumes the run."
        )


def _task(
    ours: str, folder: str, function: Callable[[Any], Any], index: int, item: Any
) -> Callable[[], Done]:
    def hccdata_item() -> Done:
        _check_worker(ours, folder)
        return attempt(function, index, item)

    return hccdata_item


def _check_worker(ours: str, folder: str) -> None:
    """Another version's values would be stored under this one's feature versions."""
    use_one_thread()
    if version("hccdata") != ours:
        raise HccdataError(
            f"A Dask worker has hccdata {version('hccdata')}, not {ours}. Install the same on all."
        )
    if not os.access(folder, os.R_OK):
        raise HccdataError(
            "A Dask worker cannot see the workspace. Mount it at the same path on every machine."
        )


def _slurm_cluster(settings: dict[str, Any], folder: Path) -> Any:
    from dask_jobqueue import SLURMCluster

    # A scheduler runs any code that it is sent, so its port takes only this run's certificate.
    safe = {
        "security": Security.temporary(),
        "shared_temp_directory": str(folder),
        "processes": settings["cores"],
    }
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"} | settings.get("scheduler_options", {})
    arguments = safe | settings | {"scheduler_options": options}
    jobs = arguments.pop("jobs")
    try:
        cluster = SLURMCluster(**arguments)
    except (TypeError, ValueError) as error:
        raise HccdataError(f"hccdata.yaml, key dask: {error}") from None
    try:
        cluster.sync(_submit, cluster, jobs)
    except (OSError, RuntimeError) as error:
        # Dask does not close a cluster with a job that never started.
        for job in cluster.workers.values():
            job.status = Status.failed
        cluster.close()
        said = " ".join(str(error).rpartition("stderr:")[2].split())
        raise HccdataError(f"SLURM did not take the jobs of `dask:` in hccdata.yaml: {said}") from None
    return cluster


async def _submit(cluster: Any, jobs: int) -> None:
    """`scale` alone would only log that sbatch has failed."""
    cluster.scale(jobs=jobs)
    await cluster
