from typing import Annotated

import typer
from typer import Option

from hccdata.cli import output
from hccdata.cli.arguments import context_of


def ui(call: typer.Context, port: Annotated[int, Option(min=1, max=65535)] = 3000) -> None:
    """Serve the Dagster UI, with its daemon, to this machine only."""
    from hccdata.cli.launch import serve_ui
    from hccdata.steps.sound_folder import SoundFolder

    context = context_of(call)
    for fault in SoundFolder(call.obj).faults.values():
        output.note(f"Error: {fault}")
    print(f"The UI will be at http://127.0.0.1:{port}. Stop it with Ctrl-C.")
    serve_ui(context, port)
