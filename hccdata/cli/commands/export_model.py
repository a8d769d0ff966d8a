from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hccdata.cli.arguments import Study, context_of


def export_model(
    call: typer.Context,
    study: Study,
    file: Annotated[Path, Argument(help="The file to write, such as recurrence.hccmodel.")],
    model: Annotated[
        str | None, Option(help="A model_id. Default: the current model of each horizon.")
    ] = None,
) -> None:
    """Write a study's model, with its feature definitions and no patient's row, for another workspace."""
    from hccdata.steps.model_export import export_models

    notes = export_models(context_of(call), study, model, file)
    print(f"Wrote {file}. Before you share it:", *notes, sep="\n- ")
