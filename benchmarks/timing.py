"""Timing that the benchmarks share."""

import time
from collections.abc import Callable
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


def report(name: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{name}: {ours:.3f} s; {peer}: {theirs:.3f} s; {theirs / ours:.1f} times faster", flush=True)
