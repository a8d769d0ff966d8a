"""How long a long job will take, said once, as soon as an item of each kind has been timed."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence

FEWEST_ITEMS = 20


class Forecast:
    def __init__(self, kinds: Sequence[Hashable]) -> None:
        """`kinds` has one for each item. Items of a kind take about as long."""
        self._left, self._is_due = Counter(kinds), len(kinds) >= FEWEST_ITEMS
        self._seconds: dict[Hashable, float] = {}
        self._last_finished: dict[int, float] = {}

    def after(self, kind: Hashable, worker: int) -> str | None:
        """A worker's first item is not timed, since it also loads libraries and compiles."""
        now = time.monotonic()
        if worker in self._last_finished:
            self._seconds[kind] = now - self._last_finished[worker]
        self._last_finished[worker] = now
        self._left -= Counter([kind])
        if not (self._is_due and self._left and self._left.keys() <= self._seconds.keys()):
            return None
        self._is_due, workers = False, len(self._last_finished)
        seconds = sum(count * self._seconds[kind] for kind, count in self._left.items()) / workers
        return f"{_in_words(seconds)} on {workers} {'core' if workers == 1 else 'cores'}"


def _in_words(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
