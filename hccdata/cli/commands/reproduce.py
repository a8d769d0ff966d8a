from contextlib import closing
from typing import Annotated

import typer
from typer import Argument

from hccdata.cli import output
from hccdata.cli.arguments import context_of


def reproduce(call: typer.Context, model: Annotated[str, Argument(help="A model_id.")]) -> None:
    """Train and validate a model again from its record, and say whether the result is the same."""
    from hccdata.steps.reproduction import reproduced

    with closing(context_of(call)) as context:
        found = reproduced(context, model)
    print(f"{output.table(['', 'result'], found.findings)}\n\n{found.verdict}")
    raise typer.Exit(0 if found.is_same else 1)
