"""One replaceable worker process. In a shared pool, one dead worker would fail every item in flight."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache
from typing import Any

from hccdata.parallel.executor import Done, attempt

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
DIED = (
    "the worker process died, most often from lack of memory or a malformed file. "
    "If the file is sound, raise memory_per_worker_gb in hccdata.yaml."
)


class Worker:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._process_id: int | None = None

    def run(self, function: Callable[[Any], Any], index: int, item: Any) -> Done:
        try:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _settle_in)
                self._process_id = self._pool.submit(os.getpid).result()
            return self._pool.submit(attempt, function, index, item).result()
        except BrokenProcessPool:
            self._process_id = None
            self.stop()
            return Done(index, error=DIED)

    def interrupt(self) -> None:
        """Ends the item in hand at once. Unlike the other methods, it may be called from any thread."""
        if process_id := self._process_id:
            with suppress(ProcessLookupError):
                os.kill(process_id, signal.SIGKILL)

    def stop(self) -> None:
        # A worker holds nothing that is worth the second which an orderly interpreter exit can take.
        self.interrupt()
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = self._process_id = None


@cache
def use_one_thread() -> None:
    """The fan-out fills the cores already, and a sum that threads share may round otherwise."""
    from threadpoolctl import threadpool_limits

    # The variables reach libraries that are yet to load; the call reaches those loaded already.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)


def _settle_in() -> None:
    use_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
