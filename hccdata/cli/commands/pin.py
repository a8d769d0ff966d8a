from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Study


def pin(
    call: typer.Context,
    study: Study,
    model: Annotated[str | None, Option(help="A model_id, to make current and pin.")] = None,
) -> None:
    """Keep a study's current models current, whatever is trained."""
    from hccdata.cli.deciding import decide
    from hccdata.steps import overruling

    raise typer.Exit(decide(call.obj, study, overruling.pin, model))
