"""Which runs are under way."""

from collections.abc import Sequence

import dagster as dg

_STATUS = dg.DagsterRunStatus


def unfinished_runs(instance: dg.DagsterInstance, job: str | None = None) -> Sequence[dg.DagsterRun]:
    statuses = [_STATUS.QUEUED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
    return instance.get_runs(dg.RunsFilter(job_name=job, statuses=statuses))
