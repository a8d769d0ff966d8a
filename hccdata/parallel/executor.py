"""What the layers above know of parallel work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hccdata.errors import DataError, HccdataError


@dataclass(frozen=True)
class Done:
    """The end of one item: its position in the input, and its value or why it has none."""

    index: int
    value: Any = None
    error: str | None = None
    source: str | None = None
    """The file at fault, where the error names one."""


class Executor(Protocol):
    @property
    def workers(self) -> int:
        """How many items run at once."""
        ...

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]:
        """Applies `function` to every item and yields each as it ends. One failure stops no other item."""
        ...

    def note(self, line: str) -> None:
        """Tells whoever is waiting for the work."""
        ...


class Inline:
    """Runs items one by one in this process."""

    workers = 1

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], label: str) -> Iterator[Done]:
        return (attempt(function, index, item) for index, item in enumerate(items))

    def note(self, line: str) -> None:
        """It shows no progress either."""


def attempt(function: Callable[[Any], Any], index: int, item: Any) -> Done:
    try:
        return Done(index, function(item))
    except DataError as error:
        return Done(index, error=error.args[0], source=error.source)
    except HccdataError as error:
        return Done(index, error=str(error))
    except Exception as error:
        return Done(index, error=f"{type(error).__name__}: {error}")


def map_all(
    executor: Executor, function: Callable[[Any], Any], items: Sequence[Any], label: str
) -> list[Any]:
    """Every item's value in the order of the items, for work that is useless unless all of it succeeds."""
    values: list[Any] = [None] * len(items)
    for done in executor.map(function, items, label):
        if done.error is not None:
            raise HccdataError(f"{label}: {done.error}")
        values[done.index] = done.value
    return values
