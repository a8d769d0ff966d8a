"""One partition per cohort file."""

import dagster as dg

from hccdata.steps import dagster_names
from hccdata.workspace.folder import WorkspaceFolder

COHORTS = dg.DynamicPartitionsDefinition(name=dagster_names.PARTITIONS)


def cohort_sensor(workspace: WorkspaceFolder) -> dg.SensorDefinition:
    @dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
    def cohort_files(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Keeps the partitions equal to the files in cohorts/."""
        defined = set(workspace.names("cohorts"))
        known = set(context.instance.get_dynamic_partitions(dagster_names.PARTITIONS))
        changes: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = []
        if added := sorted(defined - known):
            changes.append(COHORTS.build_add_request(added))
        if removed := sorted(known - defined):
            changes.append(COHORTS.build_delete_request(removed))
        return dg.SensorResult(dynamic_partitions_requests=changes)

    return cohort_files
