"""Progress with the time left: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

LOG_EVERY_SECONDS = 15.0


def tracked(
    items: Iterator[Item], total: int, label: str, log: Callable[[str], None] | None
) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total)
    if console.is_terminal:
        bar.start()
    try:
        for count, item in enumerate(items, start=1):
            bar.advance(task)
            now = time.monotonic()
            if count == 1:
                # The first item also starts a worker and loads its libraries, so it tells nothing of the rest.
                started = logged = now
            elif now - logged > LOG_EVERY_SECONDS:
                logged = now
                left = timedelta(seconds=round((now - started) / (count - 1) * (total - count)))
                line = f"{label}: {count} of {total}, about {left} left"
                if log:
                    log(line)
                if not console.is_terminal:
                    console.out(line, highlight=False)
            yield item
    finally:
        if console.is_terminal:
            bar.stop()
