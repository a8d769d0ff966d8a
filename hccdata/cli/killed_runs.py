"""A killed run would stay started in Dagster for ever, filling a place in its queue and holding up the sensor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from hccdata.steps.context import Context

if TYPE_CHECKING:
    from dagster import DagsterInstance


@contextmanager
def alive(context: Context, run_id: str) -> Iterator[None]:
    """Only a run that is killed leaves this lock's file behind unlocked."""
    with context.store.lock("run", run_id) as lock:
        try:
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)


def close_killed_runs(context: Context, instance: DagsterInstance) -> None:
    from dagster import DagsterRunStatus, RunsFilter

    for run in instance.get_runs(RunsFilter(statuses=[DagsterRunStatus.STARTED])):
        lock = context.store.lock("run", run.run_id)
        if Path(lock.lock_file).exists():
            with suppress(Timeout), lock.acquire(blocking=False):
                Path(lock.lock_file).unlink(missing_ok=True)
                # It may have ended since it was listed.
                if (present := instance.get_run_by_id(run.run_id)) and not present.is_finished:
                    instance.report_run_failed(present, "The process that ran it was killed.")
