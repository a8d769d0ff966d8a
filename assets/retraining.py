"""A study's retraining job, and its schedule."""

import dagster as dg

from hccdata.errors import DefinitionError
from hccdata.steps import dagster_names
from hccdata.steps.retraining import retraining_runs, why_skip
from hccdata.steps.sound_folder import SoundFolder
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.retraining import MANUAL
from hccdata_assets.runs import unfinished_runs
from hccdata_assets.steps import asset_key


def retraining_of(loaded: WorkspaceFolder, study: str) -> dg.Definitions:
    retraining = loaded.study(study).retraining
    if not retraining:
        return dg.Definitions()
    job = dg.define_asset_job(
        dagster_names.retraining_job(study),
        selection=list(map(asset_key, retraining_runs(loaded, study)[-1].steps)),
        description=f"Retrains {study} on {loaded.study(study).train_on} if its training set has changed.",
        tags={dagster_names.QUIET_TAG: "true"},
    )
    if retraining.schedule == MANUAL:
        return dg.Definitions(jobs=[job])

    @dg.schedule(
        retraining.schedule,
        name=f"{job.name}_schedule",
        job=job,
        execution_timezone=retraining.time_zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=f"Follows `retraining` in {loaded.label('studies', study)}.",
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if unfinished_runs(context.instance, job.name):
            return dg.SkipReason("The last retraining is still under way.")
        try:
            workspace = SoundFolder(loaded.root)
            if not workspace.study(study).retraining:
                return dg.SkipReason("The study's file no longer asks for retraining.")
            if reason := why_skip(workspace, study):
                return dg.SkipReason(reason)
            return dg.RunRequest(partition_key=workspace.study(study).train_on)
        except DefinitionError as error:
            return dg.SkipReason(str(error))

    return dg.Definitions(jobs=[job], schedules=[schedule])
