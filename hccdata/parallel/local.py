"""The fan-out over this machine's cores."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event
from typing import Any

from filelock import FileLock, Timeout

from hccdata.parallel.executor import Done
from hccdata.parallel.reporting import Reporting
from hccdata.parallel.worker import Worker


def affordable_workers(memory_per_worker_gb: float) -> int:
    """One worker for each core that this process may use, unless memory would run out first."""
    import joblib
    import psutil

    memory = psutil.virtual_memory().available
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if os.access(container_limit, os.R_OK) and (limit := container_limit.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    return max(1, min(joblib.cpu_count(), int(memory / (memory_per_worker_gb * 2**30))))


class LocalExecutor(Reporting):
    """Worker processes that start when first needed and serve until `close`.

    Worker k computes only while it holds the lock of core k, so all runs that share `lock_folder` on one
    machine share one budget of cores. Each worker has one item at a time, which bounds memory.
    """

    def __init__(self, workers: int, lock_folder: Path, log: Callable[[str], None] | None = None) -> None:
        self.workers = workers
        self._workers = [Worker() for _ in range(workers)]
        self._cores = [FileLock(lock_folder / f"{socket.gethostname()}-core-{k}") for k in range(workers)]
        self._log = log

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]:
        waiting = deque(range(len(items)))
        abandoned = Event()

        def run_next(lane: int) -> Done | None:
            # The item is taken only once the core is held, so none waits behind another run's long item.
            while waiting and not abandoned.is_set():
                try:
                    with self._cores[lane].acquire(timeout=0.2):
                        index = waiting.popleft()
                        return self._workers[lane].run(function, index, items[index])
                except (Timeout, IndexError):
                    continue
            return None

        with ThreadPoolExecutor(len(self._workers)) as threads:
            lanes = range(min(len(self._workers), len(items)))
            running: dict[Future[Done | None], int] = {threads.submit(run_next, lane): lane for lane in lanes}
            try:
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        lane = running.pop(future)
                        if done := future.result():
                            running[threads.submit(run_next, lane)] = lane
                            yield done
            finally:
                abandoned.set()
                while running:
                    for lane in running.values():
                        self._workers[lane].interrupt()
                    for future in wait(running, timeout=0.2).done:
                        self._workers[running.pop(future)].stop()
