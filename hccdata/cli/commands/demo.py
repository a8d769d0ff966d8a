from pathlib import Path

import typer


def demo(folder: Path) -> None:
    """Create a workspace with a synthetic cohort, and run it."""
    from hccdata.cli import running

    raise typer.Exit(running.demo(folder))
