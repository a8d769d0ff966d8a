"""The hccdata command."""

import io
import pkgutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hccdata.cli import commands, output
from hccdata.errors import DefinitionError, HccdataError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def options(
    call: typer.Context,
    workspace: Annotated[
        Path | None, Option("--workspace", "-w", help="Default: HCCDATA_WORKSPACE, else the current folder.")
    ] = None,
) -> None:
    """A feature store and data platform for liver-cancer research."""
    call.obj = workspace


for module in pkgutil.iter_modules(commands.__path__):
    app.command()(pkgutil.resolve_name(f"{commands.__name__}.{module.name}:{module.name}"))


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A scheduler's locale may be ASCII, where a patient's id or a path is not.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="hccdata")
    except HccdataError as error:
        output.note(f"Error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        output.note(f"Error: {error.filename or 'a file'}: {error.strerror or error}.")
        sys.exit(DefinitionError.exit_status)
