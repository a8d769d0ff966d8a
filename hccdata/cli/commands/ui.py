from typing import Annotated

import typer
from typer import Option

from hccdata.cli.arguments import context_of


def ui(call: typer.Context, port: Annotated[int, Option(min=1, max=65535)] = 3000) -> None:
    """Serve the Dagster UI, with its daemon, to this machine only."""
    from hccdata.cli.launch import serve_ui
    from hccdata.steps.graph import all_steps

    context = context_of(call)
    all_steps(context.workspace)
    print(f"The UI will be at http://127.0.0.1:{port}. Stop it with Ctrl-C.")
    serve_ui(context, port)
