"""The code location: the assets, jobs and sensors of the workspace that HCCDATA_WORKSPACE names."""

import dagster as dg

from hccdata.steps import dagster_names, graph
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets.cohorts import cohort_sensor
from hccdata_assets.run_context import run_context
from hccdata_assets.steps import asset_key, asset_of


def build(workspace: WorkspaceFolder) -> dg.Definitions:
    main = dg.define_asset_job(
        dagster_names.MAIN_JOB, description="Brings a cohort's features, models and predictions up to date."
    )
    scoring = [
        dg.define_asset_job(
            dagster_names.scoring_job(study),
            selection=[
                asset_key(step) for step in (*graph.ingest_steps(workspace), Scoring(study), Report(study))
            ],
            description=f"Scores any cohort with the current models of {study}, and trains nothing.",
            tags={dagster_names.SCORE_TAG: "true"},
        )
        for study in workspace.names("studies")
    ]
    return dg.Definitions(
        assets=[asset_of(step, workspace) for step in graph.all_steps(workspace)],
        jobs=[main, *scoring],
        sensors=[cohort_sensor(workspace)],
        resources={"hccdata": run_context(workspace)},
        # A step in its own process costs seconds, and each step already uses every core.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build(WorkspaceFolder())
