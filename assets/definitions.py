"""The code location: the assets, jobs, sensors and schedules of the workspace that HCCDATA_WORKSPACE names."""

import dagster as dg

from hccdata.steps import dagster_names, graph
from hccdata.steps.reports import Report
from hccdata.steps.scoring import Scoring
from hccdata.steps.sound_folder import SoundFolder
from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets.loading import definition_sensor
from hccdata_assets.retraining import retraining_of
from hccdata_assets.run_context import run_context
from hccdata_assets.steps import asset_key, asset_of
from hccdata_assets.watching import file_sensor


def build(folder: WorkspaceFolder) -> dg.Definitions:
    workspace = SoundFolder(folder.root)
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
    shared = dg.Definitions(
        assets=[asset_of(step, workspace) for step in graph.all_steps(workspace)],
        jobs=[main, *scoring],
        sensors=[definition_sensor(workspace), file_sensor(workspace)],
        resources={"hccdata": run_context(workspace)},
        # A step in its own process costs seconds, and each step already uses every core.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(
        shared, *(retraining_of(workspace, study) for study in workspace.names("studies"))
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build(WorkspaceFolder())
