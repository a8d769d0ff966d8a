"""What executors with workers of their own tell whoever waits for them."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hccdata.parallel.executor import Done
from hccdata.parallel.progress import tracked


class Reporting(ABC):
    _log: Callable[[str], None] | None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]:
        return tracked(self._map(function, items, label), len(items), label, self._log)

    def note(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
        if self._log:
            self._log(line)

    @abstractmethod
    def _map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]: ...
