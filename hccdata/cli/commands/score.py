from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Cohort, Study, workspace_of


def score(
    call: typer.Context,
    study: Study,
    cohort: Cohort,
    model: Annotated[
        str | None, Option(help="A model_id. Default: the current model of each horizon.")
    ] = None,
) -> None:
    """Score a cohort with a study's model."""
    from hccdata.cli import running

    raise typer.Exit(running.score(workspace_of(call), study, cohort, model))
