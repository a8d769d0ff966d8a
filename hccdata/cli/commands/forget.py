import sys
from typing import Annotated

import typer
from typer import Option

from hccdata.cli import output
from hccdata.errors import some_of


def forget(
    call: typer.Context,
    cohort: str,
    patient: str,
    yes: Annotated[bool, Option("--yes", "-y", help="At a terminal, do not ask first.")] = False,
) -> None:
    """Remove a patient from everything that hccdata wrote, for good."""
    from hccdata.steps import forgetting
    from hccdata.steps.context import Context
    from hccdata.steps.withdrawal import Withdrawal
    from hccdata.store.references import explaining_damage
    from hccdata.workspace.folder import WorkspaceFolder

    context = Context(WorkspaceFolder(call.obj))
    if sys.stdin.isatty() and not (
        yes or output.confirmed(f"Forget {patient} of {cohort}? It cannot be undone.")
    ):
        raise typer.Exit(1)
    with context.store.in_use(alone=True, waiting=output.note), explaining_damage():
        withdrawal = Withdrawal(context, cohort, patient)
        studies, segmenters = forgetting.forget(context, withdrawal)
    print(f"The patient is gone from {some_of(sorted(withdrawal.cohorts))}, and will not be ingested again.")
    if studies:
        print(
            f"These studies have models that learnt from the patient: {some_of(studies)}. The next run retrains them."
        )
    if segmenters:
        print(
            f"These segmenters learnt from the patient: {some_of(segmenters)}. The next run retrains them. "
            "Older models keep the older weights."
        )
    if withdrawal.namesakes:
        print(
            f"{some_of(withdrawal.namesakes)} read the same id from the same table. "
            "If it is the same person, forget them there too."
        )
    print("Your own files, and any copies of the workspace, are unchanged.")
