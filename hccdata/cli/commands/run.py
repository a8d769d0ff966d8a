from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Cohort, workspace_of


def run(
    call: typer.Context,
    cohort: Cohort,
    features: Annotated[list[str] | None, Option(help="Only this feature set. Repeatable.")] = None,
    study: Annotated[list[str] | None, Option(help="Only this study. Repeatable.")] = None,
    segmenter: Annotated[list[str] | None, Option(help="Only this segmenter. Repeatable.")] = None,
) -> None:
    """Ingest a cohort and bring its features and studies up to date."""
    from hccdata.cli import running

    raise typer.Exit(running.run(workspace_of(call), cohort, features or [], study or [], segmenter or []))
