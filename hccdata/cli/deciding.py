"""What the commands promote, pin, unpin and rollback share."""

from pathlib import Path

from hccdata.cli import summary
from hccdata.cli.launch import launch, observe
from hccdata.steps import dagster_names
from hccdata.steps.context import Context
from hccdata.steps.overruling import Choice, overrule
from hccdata.steps.promotion import deciding_step
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.steps.sound_folder import SoundFolder
from hccdata.steps.status import is_current
from hccdata.steps.training import Training
from hccdata.steps.verdicts import latest_decisions, sentence


def decide(root: Path | None, study: str, choice: Choice, model_id: str | None) -> int:
    context = Context(workspace := SoundFolder(root))
    decisions, train_on = overrule(context, study, choice, model_id), workspace.study(study).train_on
    print("\n".join(map(sentence, decisions)) or "It is pinned already.")
    if not decisions:
        return 0
    for cohort in workspace.names("cohorts"):
        if context.current(Scoring(study), cohort) and any(
            one.model_id != one.previous_id for one in decisions
        ):
            print(f"To score {cohort} with the current models, run `hccdata score {study} {cohort}`.")
    if workspace.study(study).is_imported:
        return 0
    observe(context, deciding_step(workspace, study), latest_decisions(context, study))
    # The report says which model is current. It cannot be written while a training is under way or has failed.
    report = Report(study)
    if not (context.current(report, train_on) and is_current(context, Training(study), train_on)):
        return 0
    launched = launch(context, dagster_names.MAIN_JOB, train_on, [report])
    if not launched.succeeded:
        return summary.report_steps(context, launched, [report])
    print(f"Report: {report.folder(context, train_on) / 'index.html'}")
    return 0
