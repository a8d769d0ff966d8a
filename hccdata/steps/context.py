"""What every step is handed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from hccdata.errors import HccdataError, needing_extra
from hccdata.store.schema import Snapshot
from hccdata.store.store import Store
from hccdata.workspace.folder import WorkspaceFolder

if TYPE_CHECKING:
    from hccdata.parallel.cluster import DaskExecutor
    from hccdata.parallel.local import LocalExecutor
    from hccdata.steps.step import Step


class Context:
    """One run's workspace, store and workers."""

    def __init__(self, workspace: WorkspaceFolder, log: Callable[[str], None] | None = None) -> None:
        self.workspace = workspace
        self.store = Store(workspace)
        self.updated_sources: set[str] = set()
        self._log = log

    @cached_property
    def executor(self) -> LocalExecutor | DaskExecutor:
        from hccdata.parallel.local import LocalExecutor, affordable_workers

        settings = self.workspace.settings
        if settings.dask:
            with needing_extra("dask"):
                from hccdata.parallel.cluster import DaskExecutor
            return DaskExecutor(settings.dask, self.store.lock_folder, self._log)
        workers = settings.workers or affordable_workers(settings.memory_per_worker_gb)
        return LocalExecutor(workers, self.store.lock_folder, self._log)

    def close(self) -> None:
        if "executor" in vars(self):
            self.executor.close()

    def current(self, step: Step, cohort: str) -> Snapshot | None:
        return self.store.current(cohort, step.stage, step.name)

    def upstream(self, step: Step, cohort: str) -> Snapshot | None:
        """The snapshot of an earlier step, or None where that step does not apply to the cohort."""
        return None if step.why_not(self, cohort) else self.require(step, cohort)

    def require(self, step: Step, cohort: str) -> Snapshot:
        """The snapshot of an earlier step, provided that it is fit to build on."""
        snapshot, attempt = self.current(step, cohort), self.store.attempt(cohort, step.stage, step.name)
        if attempt and attempt.error:
            raise HccdataError(f'waits for {step.key} of cohort "{cohort}", which failed.')
        if snapshot is None:
            raise HccdataError(f'waits for {step.key} of cohort "{cohort}", which has not run yet.')
        if not self.tolerates(snapshot):
            raise HccdataError(f'waits for {step.key} of cohort "{cohort}", where too many items failed.')
        return snapshot

    def tolerates(self, snapshot: Snapshot) -> bool:
        """Whether few enough of its items failed."""
        items = snapshot.computed + snapshot.reused + snapshot.failed
        return snapshot.failed / max(items, 1) <= self.workspace.settings.max_failed_fraction
