"""A page of a cohort's pictures for review, each drawn once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from html import escape
from operator import call
from pathlib import Path
from typing import NamedTuple

from hccdata.errors import DataError
from hccdata.steps.context import Context
from hccdata.store.files import atomically

_PAGE = """<!doctype html>
<meta charset="utf-8"><title>Thumbnails of {cohort}</title>
<style>
body {{font: 14px sans-serif}} figure {{display: inline-block; width: 512px; margin: 6px}}
img {{width: 512px; height: 320px; object-fit: contain; object-position: left bottom}}
</style>
<h1>Thumbnails of {cohort}</h1>
<p>{legend}</p>
{figures}
"""


class Thumbnail(NamedTuple):
    file: str
    """Its name changes with what it shows."""
    caption: str
    work: Callable[[], Callable[[], bytes]]
    """Checks the source files, and gives what draws the picture in a worker."""


def write_page(context: Context, cohort: str, thumbnails: Sequence[Thumbnail], legend: str) -> Path:
    """Draws those that are missing, and removes those that are out of date."""
    folder = context.workspace.root / "reports" / "thumbnails" / cohort
    problems = dict(_draw(context, [one for one in thumbnails if not (folder / one.file).exists()], folder))
    for outdated in {*folder.glob("*.png"), *folder.glob("*.jpg")} - {
        folder / one.file for one in thumbnails
    }:
        outdated.unlink()
    figures = [
        f'<figure><a href="{file}"><img src="{file}" loading="lazy" alt="{escape(problems.get(file, ""))}"></a>'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for file, caption, _ in thumbnails
    ]
    with atomically(folder / "index.html") as scratch:
        scratch.write_text(
            _PAGE.format(cohort=escape(cohort), legend=legend, figures="\n".join(figures)), "utf-8"
        )
    return folder / "index.html"


def _draw(context: Context, thumbnails: Sequence[Thumbnail], folder: Path) -> Iterator[tuple[str, str]]:
    """Yields the name of each that cannot be drawn, with the reason."""
    work: dict[str, Callable[[], bytes]] = {}
    for one in thumbnails:
        try:
            work[one.file] = one.work()
        except DataError as error:
            yield one.file, str(error)
    names = list(work)
    with closing(context):
        for done in context.executor.map(call, list(work.values()), "Drawing thumbnails") if work else ():
            if done.error:
                yield names[done.index], done.error
            else:
                with atomically(folder / names[done.index]) as scratch:
                    scratch.write_bytes(done.value)
