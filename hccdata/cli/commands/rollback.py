from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Study


def rollback(
    call: typer.Context,
    study: Study,
    model: Annotated[str | None, Option(help="A model_id, to go back to.")] = None,
) -> None:
    """Undo a study's latest promotion."""
    from hccdata.cli.deciding import decide
    from hccdata.steps import overruling

    raise typer.Exit(decide(call.obj, study, overruling.roll_back, model))
