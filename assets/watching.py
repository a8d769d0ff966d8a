"""The sensor that updates a cohort once its files have changed and stopped changing."""

import json
import time
from collections.abc import Sequence

import dagster as dg

from hccdata.digests import short_id
from hccdata.errors import DefinitionError
from hccdata.steps import dagster_names, graph
from hccdata.steps.context import Context
from hccdata.steps.sound_folder import SoundFolder
from hccdata.steps.watching import Watch
from hccdata_assets.loading import shape_of
from hccdata_assets.runs import unfinished_runs
from hccdata_assets.steps import asset_key

CHANGE_TAG = "hccdata/change"
RETRY_AFTER_SECONDS = (600, 4 * 3600)
"""The cause of a failure may pass. After these, the cohort waits for its next change."""
REST_FACTOR = 20
"""A look at a large archive takes long, and the next waits this many times as long."""


def file_sensor(loaded: SoundFolder) -> dg.SensorDefinition:
    shape = shape_of(loaded)

    @dg.sensor(
        job_name=dagster_names.MAIN_JOB,
        minimum_interval_seconds=max(1, min(30, int(loaded.settings.quiet_seconds / 2))),
        default_status=dg.DefaultSensorStatus.RUNNING
        if loaded.settings.watch
        else dg.DefaultSensorStatus.STOPPED,
    )
    def new_files(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Ingests, extracts and scores what has changed. It trains nothing."""
        # The cursor has each cohort's stamp, and since when it has been seen.
        cursor = json.loads(context.cursor or '{"seen": {}, "next_look": 0}')
        if (started := time.time()) < cursor["next_look"]:
            return dg.SkipReason("Resting, since the last look at the files took long.")
        try:
            workspace = SoundFolder(loaded.root)
            if shape_of(workspace) != shape:
                return dg.SkipReason("The definitions have changed, and are yet to be reloaded.")
            watch = Watch(Context(workspace))
            stamps = {cohort: watch.stamp(cohort) for cohort in workspace.names("cohorts")}
            sources = {cohort: graph.source_cohorts(workspace, cohort) for cohort in stamps}
        except DefinitionError as error:
            return dg.SkipReason(str(error))
        now, seen = time.time(), cursor["seen"]
        seen |= {
            cohort: [stamp, now] for cohort, stamp in stamps.items() if stamp not in seen.get(cohort, ())
        }
        busy = {run.tags.get(dagster_names.PARTITION_TAG) for run in unfinished_runs(context.instance)}
        requests, reasons = [], list(workspace.faults.values())
        # A cohort goes after those that it is drawn from, whose features it then reuses.
        for cohort in sorted(stamps, key=lambda cohort: len(sources[cohort])):
            change = short_id(cohort, *seen[cohort])
            earlier = context.instance.get_run_records(dg.RunsFilter(tags={CHANGE_TAG: change}))
            if reason := _why_wait(
                earlier,
                is_quiet=started - seen[cohort][1] >= workspace.settings.quiet_seconds,
                is_busy=bool(busy & {cohort, *sources[cohort]}),
            ):
                reasons.append(f"{cohort} {reason}.")
                continue
            busy.add(cohort)
            context.instance.add_dynamic_partitions(dagster_names.PARTITIONS, [cohort])
            requests.append(
                dg.RunRequest(
                    run_key=f"{change}-{len(earlier)}",
                    partition_key=cohort,
                    asset_selection=list(map(asset_key, watch.steps(cohort))),
                    tags={
                        CHANGE_TAG: change,
                        dagster_names.SCORE_TAG: "true",
                        dagster_names.QUIET_TAG: "true",
                    },
                )
            )
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else " ".join(reasons) or "There is no cohort.",
            cursor=json.dumps({"seen": seen, "next_look": now + (now - started) * REST_FACTOR}),
        )

    return new_files


def _why_wait(earlier: Sequence[dg.RunRecord], is_quiet: bool, is_busy: bool) -> str | None:
    """`earlier` are the runs for the cohort's files as they are now, the latest first."""
    last = earlier[0] if earlier else None
    if last and last.dagster_run.status == dg.DagsterRunStatus.SUCCESS:
        return "is up to date"
    if is_busy:
        return "waits for a run that is under way"
    if not is_quiet:
        return "has changed, and waits until its files are quiet"
    if not last:
        return None
    if last.dagster_run.status != dg.DagsterRunStatus.FAILURE or len(earlier) > len(RETRY_AFTER_SECONDS):
        return "did not finish, and waits for its next change (see `hccdata status`)"
    if time.time() - last.update_timestamp.timestamp() < RETRY_AFTER_SECONDS[len(earlier) - 1]:
        return "failed, and will be tried again later (see `hccdata status`)"
    return None
