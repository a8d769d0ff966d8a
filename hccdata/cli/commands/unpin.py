from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import Study


def unpin(
    call: typer.Context, study: Study, model: Annotated[str | None, Option(help="Only this model_id.")] = None
) -> None:
    """Let retraining replace a study's models again."""
    from hccdata.cli.deciding import decide
    from hccdata.steps import overruling

    raise typer.Exit(decide(call.obj, study, overruling.unpin, model))
