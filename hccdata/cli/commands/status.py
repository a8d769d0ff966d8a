import typer

from hccdata.cli import output
from hccdata.errors import DefinitionError


def status(call: typer.Context) -> None:
    """Show what is current, stale or failed, and why."""
    from hccdata.cli.summary import report_verdicts
    from hccdata.steps.context import Context
    from hccdata.steps.sound_folder import SoundFolder
    from hccdata.steps.status import statuses
    from hccdata.store.publish import publish

    context = Context(workspace := SoundFolder(call.obj))
    found = sorted(statuses(context), key=lambda one: one.cohort)
    rows = [[one.cohort, one.step, one.state, one.detail] for one in found]
    print(
        output.table(["cohort", "step", "state", "detail"], rows) if rows else "No cohort has any data yet."
    )
    report_verdicts(context, workspace.names("studies"))
    for cohort in context.workspace.synthetic_cohorts():
        print(f"The cohort {cohort} is synthetic.")
    publish(context.store)
    if workspace.faults:
        raise DefinitionError("\n".join(workspace.faults.values()))
