import typer

from hccdata.cli import output
from hccdata.cli.arguments import context_of


def status(call: typer.Context) -> None:
    """Show what is current, stale or failed, and why."""
    from hccdata.steps.status import statuses
    from hccdata.store.publish import publish

    context = context_of(call)
    found = sorted(statuses(context), key=lambda one: one.cohort)
    rows = [[one.cohort, one.step, one.state, one.detail] for one in found]
    print(
        output.table(["cohort", "step", "state", "detail"], rows) if rows else "No cohort has any data yet."
    )
    for cohort in context.workspace.synthetic_cohorts():
        print(f"The cohort {cohort} is synthetic.")
    publish(context.store)
