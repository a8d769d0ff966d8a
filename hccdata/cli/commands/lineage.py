import typer

from hccdata.cli.arguments import Cohort, Study, workspace_of


def lineage(call: typer.Context, study: Study, cohort: Cohort, patient: str) -> None:
    """Trace a patient's prediction back to its files."""
    from hccdata.cli.lineage import show_lineage

    show_lineage(workspace_of(call), study, cohort, patient)
