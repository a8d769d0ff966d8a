"""The commands that compute: run, retrain, score and demo."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hccdata.cli import output, summary
from hccdata.cli.launch import launch
from hccdata.cli.scores import report_scores
from hccdata.errors import DefinitionError
from hccdata.steps import dagster_names, graph
from hccdata.steps.context import Context
from hccdata.steps.features import Features
from hccdata.steps.mask_reports import MaskReport
from hccdata.steps.recipe import Recipe
from hccdata.steps.reports import Report
from hccdata.steps.retraining import unchanged, why_skip
from hccdata.steps.scoring import Scoring
from hccdata.steps.sound_folder import SoundFolder
from hccdata.steps.training import Training
from hccdata.steps.watching import wait_until_quiet
from hccdata.store.query import Queries
from hccdata.workspace.folder import WorkspaceFolder


def run(
    workspace: WorkspaceFolder,
    cohort: str,
    features: Sequence[str],
    studies: Sequence[str],
    segmenters: Sequence[str] = (),
) -> int:
    workspace = SoundFolder(workspace.root)
    for name in features:
        workspace.refuse_if_faulty("features", name)
    runs = graph.plan(workspace, cohort, features, studies, segmenters)
    # A mistake in a file should show now, not after an hour of ingest.
    for planned in runs:
        workspace.cohort(planned.cohort)
        for step in planned.steps:
            if isinstance(step, Features):
                Recipe.load(workspace, step.name)
    context, status = Context(workspace), 0
    for fault in workspace.faults.values():
        output.note(f"Error: {fault}")
        # What was named does not need the file, or there would be no plan.
        status = 0 if features or studies or segmenters else DefinitionError.exit_status
    for planned in runs:
        launched = launch(context, dagster_names.MAIN_JOB, planned.cohort, planned.steps)
        status = max(status, summary.report_steps(context, launched, planned.steps))
    done = [
        step.name
        for step in runs[-1].steps
        if isinstance(step, Training | Scoring) and step.key in launched.finished
    ]
    summary.report_results(context, cohort, done)
    for step in runs[-1].steps:
        if isinstance(step, MaskReport) and "page" in launched.finished.get(step.key, {}):
            print(f"Report: {step.folder(context, cohort) / 'index.html'}")
    return status


def retrain(workspace: WorkspaceFolder, study: str) -> int:
    context = Context(workspace := SoundFolder(workspace.root))
    if not (definition := workspace.study(study)).retraining:
        raise DefinitionError(
            f"{workspace.label('studies', study)} keeps no standing hold-out, so a new model would become current "
            "unchecked. Add `retraining: manual` to it, or use `hccdata run`."
        )
    wait_until_quiet(context, definition.train_on, output.note)
    if reason := why_skip(workspace, study):
        print(f"Skipped. {reason}")
        summary.report_verdicts(context, [study])
        return 0
    before = context.current(Training(study), definition.train_on)
    status = run(workspace, definition.train_on, [], [study])
    if not status and before == context.current(Training(study), definition.train_on):
        print(f"Skipped the training. {unchanged(context, study)}")
    return status


def score(workspace: WorkspaceFolder, study: str, cohort: str, model_id: str | None) -> int:
    workspace = SoundFolder(workspace.root)
    workspace.study(study)
    workspace.cohort(cohort)
    context, scoring = Context(workspace), Scoring(study, on_request=True, model_id=model_id)
    models = [model.id for model in scoring.models(context)]
    ingest, status = graph.ingest_steps(workspace), 0
    for source in graph.source_cohorts(workspace, cohort):
        launched = launch(context, dagster_names.MAIN_JOB, source, ingest)
        status = max(status, summary.report_steps(context, launched, ingest))
    steps = [*ingest, scoring, Report(study)]
    tags = {dagster_names.MODEL_TAG: model_id} if model_id else None
    launched = launch(context, dagster_names.scoring_job(study), cohort, steps, tags)
    status = max(status, summary.report_steps(context, launched, steps))
    if is_scored := scoring.key in launched.finished:
        report_scores(Queries(context.store), cohort, models)
    summary.report_results(context, cohort, [study] if is_scored else [], model_id)
    return status


def demo(folder: Path) -> int:
    from hccdata.demo.workspace import COHORT, EXAMPLE_QUERY, create

    output.note(
        "Writing a synthetic cohort and running it. The first run also compiles the radiomics kernels."
    )
    status = run(create(folder), COHORT, [], [])
    command = f"hccdata -w {shlex.quote(str(folder))}"
    print(f'\nTry a query:\n  {command} sql "{EXAMPLE_QUERY}"')
    print(f"Open the UI at http://127.0.0.1:3000 with:\n  {command} ui")
    return status
