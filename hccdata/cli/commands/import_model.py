from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hccdata.cli import output
from hccdata.cli.arguments import context_of


def import_model(
    call: typer.Context,
    file: Annotated[Path, Argument(help="What `hccdata export-model` wrote.")],
    study: Annotated[str | None, Option("--as", help="The study's name here. Default: its own.")] = None,
) -> None:
    """Add another workspace's model as a study, to validate it on your cohorts. Nothing in the file is run."""
    from hccdata.steps.model_import import import_models

    name, facts = import_models(context_of(call), file, study)
    print(output.table([f"studies/{name}.yaml", ""], facts))
    print(f"\nValidate it with: hccdata score {name} COHORT")
