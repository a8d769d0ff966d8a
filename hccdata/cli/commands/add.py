from pathlib import Path
from typing import Annotated

import typer

from hccdata.cli.arguments import context_of


def add(
    call: typer.Context,
    cohort: Annotated[str, typer.Argument(help="A name for the new cohort.")],
    paths: Annotated[list[Path], typer.Argument(help="Tables, volumes, slides, and folders of any layout.")],
) -> None:
    """Look at files and folders, and draft a commented cohort file."""
    from hccdata.cli.adding import add_cohort

    add_cohort(context_of(call), cohort, paths)
