"""Timing that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median wall time of `work`, after one call that warms it up."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def wall_seconds(root: Path, program: str, *arguments: str) -> float:
    """Of an installed command, run in `root`."""
    started = time.perf_counter()
    command = [str(Path(sys.executable).with_name(program)), *arguments]
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"], "1")
    subprocess.run(command, cwd=root, env=os.environ | one_thread, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def report(name: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{name}: {ours:.3f} s; {peer}: {theirs:.3f} s; {theirs / ours:.1f} times faster", flush=True)
