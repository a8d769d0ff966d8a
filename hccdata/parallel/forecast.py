"""How long a long job will take, said once, as soon as an item of each kind has been timed."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence

from hccdata.parallel.progress import announce

FEWEST_ITEMS = 20


class Forecast:
    def __init__(self, kinds: Sequence[Hashable], label: str, noun: str) -> None:
        """`kinds` has one for each item. Items of a kind take about as long."""
        self._left, self._label, self._noun = Counter(kinds), label, noun
        self._seconds: dict[Hashable, float] = {}
        self._last_finished: dict[int, float] = {}
        self._is_due = len(kinds) >= FEWEST_ITEMS

    def finished(self, kind: Hashable, worker: int) -> None:
        """A worker's first item is not timed, since it also loads libraries and compiles."""
        now = time.monotonic()
        if worker in self._last_finished:
            self._seconds[kind] = now - self._last_finished[worker]
        self._last_finished[worker] = now
        self._left -= Counter([kind])
        if self._is_due and self._left and self._left.keys() <= self._seconds.keys():
            self._is_due, workers = False, len(self._last_finished)
            seconds = sum(count * self._seconds[kind] for kind, count in self._left.items()) / workers
            announce(
                f"{self._label}: estimated time {_in_words(seconds)}, for {self._left.total():,} {self._noun} on "
                f"{workers} {'core' if workers == 1 else 'cores'}. If it is interrupted, the same command resumes it."
            )


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
