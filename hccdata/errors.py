"""Errors that users can act on. Commands print them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class HccdataError(Exception):
    """A step could not finish. The message names no patient, so it may go into Dagster's log."""

    exit_status = 1


class DefinitionError(HccdataError):
    """A call, or a file that defines a cohort, feature set or study, is wrong."""

    exit_status = 2


class DamagedStoreError(HccdataError):
    def __str__(self) -> str:
        return "A file of the store is missing or damaged. `hccdata verify` says which. Restore it, and try again."


class DataError(HccdataError):
    """A source file cannot be used. The message may name a patient, so it stays out of Dagster's log."""

    exit_status = 2
    source: str | None = None

    def __str__(self) -> str:
        return f"{self.source}: {self.args[0]}" if self.source else self.args[0]


@contextmanager
def about(source: object) -> Iterator[None]:
    """Names the file behind any DataError in the block that does not name one yet."""
    try:
        yield
    except DataError as error:
        error.source = error.source or str(source)
        raise


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DefinitionError(
            f"hccdata.yaml asks for {extra}, but {error.name} is not installed. "
            f"In hccdata's folder, run: pip install '.[{extra}]'"
        ) from None


def suggestion(found: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists the choices when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(found.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"Choose from: {some_of(by_folded.values(), 20)}." if by_folded else "None is defined."


def some_of(names: Iterable[object], most: int = 8) -> str:
    """The names joined by commas, cut short when there are many."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
