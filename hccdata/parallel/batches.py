"""Work in two stages, of which the second is cheaper on many items at once: a network after a reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from operator import call
from typing import Any

from hccdata.parallel.executor import Done, Executor, attempt

Work = Callable[[], Any]


@dataclass(frozen=True)
class Batching:
    finish: Callable[[Iterator[Any]], Iterable[Any]] = iter
    """The second stage. It gives one result for each of the first's, in their order."""
    most_items: int = 1

    def map(self, executor: Executor, works: Sequence[Work], label: str) -> Iterator[Done]:
        """Yields each work as its batch ends. The items of a batch that fails as a whole are tried alone."""
        batches = list(self._batches(len(works), executor.workers))
        alone: list[int] = []
        handed = [[works[index] for index in batch] for batch in batches]
        for done in executor.map(partial(_run_batch, self.finish), handed, label):
            batch = batches[done.index]
            if done.error is None:
                yield from (replace(one, index=batch[one.index]) for one in done.value)
            elif len(batch) == 1:
                yield replace(done, index=batch[0])
            else:
                alone += batch
        if alone:
            again = replace(self, most_items=1).map(executor, [works[index] for index in alone], label)
            yield from (replace(done, index=alone[done.index]) for done in again)

    def _batches(self, count: int, workers: int) -> Iterator[range]:
        """They shrink towards the end, so that all workers finish together."""
        start = 0
        while start < count:
            stop = start + min(self.most_items, ceil((count - start) / (2 * workers)))
            yield range(start, stop)
            start = stop


def _run_batch(finish: Callable[[Iterator[Any]], Iterable[Any]], works: Sequence[Work]) -> list[Done]:
    failed, succeeded = [], []

    def started() -> Iterator[Any]:
        for done in _one_ahead(works):
            if done.error is None:
                succeeded.append(done.index)
                yield done.value
            else:
                failed.append(done)

    values = list(finish(started()))
    return failed + [Done(index, value) for index, value in zip(succeeded, values, strict=True)]


def _one_ahead(works: Sequence[Work]) -> Iterator[Done]:
    """While the caller is busy with one result, a thread makes the next."""
    with ThreadPoolExecutor(1) as reader:
        done = attempt(call, 0, works[0])
        for index in range(1, len(works)):
            ahead = reader.submit(attempt, call, index, works[index])
            yield done
            done = ahead.result()
        yield done
