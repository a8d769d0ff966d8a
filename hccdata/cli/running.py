"""The commands that compute: run, score and demo."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hccdata.cli import output, summary
from hccdata.cli.launch import launch
from hccdata.steps import dagster_names, graph
from hccdata.steps.context import Context
from hccdata.steps.features import Features
from hccdata.steps.mask_reports import MaskReport
from hccdata.steps.recipe import Recipe
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.steps.training import Training
from hccdata.store.query import Queries
from hccdata.workspace.folder import WorkspaceFolder


def run(
    workspace: WorkspaceFolder,
    cohort: str,
    features: Sequence[str],
    studies: Sequence[str],
    segmenters: Sequence[str] = (),
) -> int:
    runs = graph.plan(workspace, cohort, features, studies, segmenters)
    # A mistake in a file should show now, not after an hour of ingest.
    for planned in runs:
        workspace.cohort(planned.cohort)
        for step in planned.steps:
            if isinstance(step, Features):
                Recipe.load(workspace, step.name)
    context, status = Context(workspace), 0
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


def score(workspace: WorkspaceFolder, study: str, cohort: str, model_id: str | None) -> int:
    graph.all_steps(workspace)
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
        risks = Queries(context.store).frame(
            "select patient_id, lesion, horizon_days, class, risk, was_trained_on, mask_was_trained_on "
            "from predictions join models using (model_id) "
            "where predictions.cohort = ? and list_contains(?, model_id) and not out_of_fold order by all",
            [cohort, models],
        )
        print(output.whole_table(risks) + "\n")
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
