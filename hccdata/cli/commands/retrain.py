import typer

from hccdata.cli.arguments import Study, workspace_of


def retrain(call: typer.Context, study: Study) -> None:
    """Retrain a study if its training set has changed, as its schedule does."""
    from hccdata.cli import running

    raise typer.Exit(running.retrain(workspace_of(call), study))
