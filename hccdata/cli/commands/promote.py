from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Study


def promote(
    call: typer.Context,
    study: Study,
    model: Annotated[str | None, Option(help="A model_id, to promote in their place.")] = None,
) -> None:
    """Make a study's waiting models current."""
    from hccdata.cli.deciding import decide
    from hccdata.steps import overruling

    raise typer.Exit(decide(call.obj, study, overruling.promote, model))
