"""The sensor that keeps what Dagster has loaded equal to the workspace's files."""

import json
import os
import urllib.request

import dagster as dg

from hccdata.cli.killed_runs import close_killed_runs
from hccdata.digests import digest_of
from hccdata.errors import DefinitionError
from hccdata.steps import dagster_names, graph
from hccdata.steps.context import Context
from hccdata.steps.sound_folder import SoundFolder
from hccdata.workspace.folder import WorkspaceFolder
from hccdata_assets.cohorts import COHORTS

_RELOAD = (
    "mutation($name: String!) { reloadRepositoryLocation(repositoryLocationName: $name) { __typename } }"
)


def shape_of(workspace: WorkspaceFolder) -> str:
    """All that the definitions are built from. Runs read everything else afresh."""
    assets = [
        (step.key, step.only_cohort(workspace), [one.key for one in step.upstream(workspace)])
        for step in graph.all_steps(workspace)
    ]
    rules = {name: workspace.study(name).retraining for name in workspace.names("studies")}
    schedules = {name: rule and (rule.schedule, rule.time_zone) for name, rule in rules.items()}
    return digest_of(assets, schedules, workspace.settings.watch, workspace.settings.quiet_seconds)


def definition_sensor(loaded: SoundFolder) -> dg.SensorDefinition:
    shape = shape_of(loaded)

    @dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def definition_files(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Keeps the partitions, assets and schedules equal to the workspace's files. It starts no run."""
        try:
            workspace = SoundFolder(loaded.root)
            close_killed_runs(Context(workspace), context.instance)
            if shape_of(workspace) != shape:
                _reload()
            # A cohort whose file is faulty keeps its partition.
            defined = set(WorkspaceFolder(loaded.root).names("cohorts"))
        except DefinitionError as error:
            return dg.SkipReason(str(error))
        known = set(context.instance.get_dynamic_partitions(dagster_names.PARTITIONS))
        changes: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = []
        if added := sorted(defined - known):
            changes.append(COHORTS.build_add_request(added))
        if removed := sorted(known - defined):
            changes.append(COHORTS.build_delete_request(removed))
        faults = " ".join(workspace.faults.values()) or None
        return dg.SensorResult(dynamic_partitions_requests=changes, skip_reason=faults)

    return definition_files


def _reload() -> None:
    """As the UI's button does. A daemon that runs without `hccdata ui` reloads by itself, each minute."""
    if port := os.environ.get(dagster_names.PORT_VARIABLE):
        query = {"query": _RELOAD, "variables": {"name": dagster_names.CODE_LOCATION}}
        request = urllib.request.Request(
            f"http://127.0.0.1:{int(port)}/graphql",
            json.dumps(query).encode(),
            {"Content-Type": "application/json"},
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300).close()
