"""A step, and the one way in which steps run. The catalog, not Dagster, decides what is stale."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from hccdata.errors import DataError, HccdataError
from hccdata.steps.context import Context
from hccdata.store.schema import Attempt, Snapshot
from hccdata.store.store import Draft
from hccdata.store.tables.provenance import FAILURES
from hccdata.store.tables.table import Table
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class Result:
    """What one run of a step did. The counts are this run's, where the snapshot's are those of its making."""

    snapshot: Snapshot | None
    computed: int = 0
    reused: int = 0
    failed: int = 0
    not_applicable: str | None = None


@dataclass(frozen=True)
class Step(ABC):
    """One asset. The docstring of a subclass states its grain and origin, and is shown in the UI."""

    name: str
    stage: ClassVar[str]
    table: ClassVar[Table | None] = None
    """The table that the asset is named after, where its columns are fixed."""
    fans_out: ClassVar[bool] = False
    """Whether single items can fail while the rest finish."""

    @property
    def key(self) -> str:
        return self.name if self.stage == "ingest" else f"{self.stage}/{self.name}"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return []

    def only_cohort(self, workspace: WorkspaceFolder) -> str | None:
        """For a step that is not partitioned, the cohort that it works on."""
        return None

    def why_not(self, context: Context, cohort: str) -> str | None:
        """Why the step does not apply to this cohort, if it does not."""
        return None

    def fetch(self, context: Context) -> None:  # noqa: B027
        """Downloads what `inputs` digests. A run calls it, and `status` does not."""

    @abstractmethod
    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        """A digest of everything that the result depends on, each under the name that `status` shows."""

    @abstractmethod
    def build(self, context: Context, cohort: str) -> Draft: ...

    def leave_out(self, context: Context, cohort: str) -> None:
        """Called where the step does not apply, which it may have done before."""
        context.store.retire(cohort, self.stage, self.name)

    def deliver(self, context: Context, cohort: str) -> None:  # noqa: B027
        """Brings any copy of the result outside the store up to date."""

    def run(self, context: Context, cohort: str) -> Result:
        attempt = Attempt(cohort=cohort, stage=self.stage, name=self.name, inputs={})
        with context.store.in_use(), context.store.lock(cohort, self.stage, self.name):
            try:
                result = self._run(context, attempt)
                self.deliver(context, cohort)
                return result
            except Exception as error:
                expected = isinstance(error, HccdataError)
                attempt.error = str(error) if expected else f"{type(error).__name__}: {error}"
                attempt.exit_status = getattr(error, "exit_status", 1)
                context.store.record(attempt)
                raise

    def commit_aside(self, context: Context, cohort: str, draft: Draft) -> Snapshot:
        """Keeps a result that a model needs beside the current one, which stays as it is."""
        attempt = Attempt(cohort=cohort, stage=self.stage, name=self.name, inputs={})
        snapshot = context.store.commit(attempt, draft, as_current=False)
        if not context.tolerates(snapshot):
            first = context.store.read(snapshot, FAILURES.name).row(0, named=True)
            raise DataError(
                f'Too many items of "{self.name}" failed. The first: {first["source"]}: {first["message"]}'
            )
        return snapshot

    def _run(self, context: Context, attempt: Attempt) -> Result:
        cohort = attempt.cohort
        if reason := self.why_not(context, cohort):
            self.leave_out(context, cohort)
            return Result(None, not_applicable=reason)
        self.fetch(context)
        attempt.inputs = self.inputs(context, cohort)
        current, last = context.current(self, cohort), context.store.attempt(cohort, self.stage, self.name)
        # Failed items are tried again, since their cause may have passed.
        if current and last and last.inputs == attempt.inputs and not (last.error or current.failed):
            return Result(current, reused=current.computed + current.reused)
        draft = self.build(context, cohort)
        return Result(context.store.commit(attempt, draft), draft.computed, draft.reused, draft.failed)
