"""What retraining a study takes, and when there is no call for it."""

from hccdata.errors import HccdataError
from hccdata.steps import graph
from hccdata.steps.context import Context
from hccdata.steps.status import is_current
from hccdata.steps.training import Training
from hccdata.store.sources import SourceDigests
from hccdata.workspace.folder import WorkspaceFolder


def retraining_runs(workspace: WorkspaceFolder, study: str) -> list[graph.Run]:
    return graph.plan(workspace, workspace.study(study).train_on, [], [study])


def unchanged(context: Context, study: str) -> str:
    cohort = context.workspace.study(study).train_on
    trained = context.require(Training(study), cohort).created_at
    return f"The training set of {study} is unchanged since its training on {trained:%Y-%m-%d at %H:%M} UTC."


def why_skip(workspace: WorkspaceFolder, study: str) -> str | None:
    """It reads no file that a run has not read, so where one is new, only a run can tell."""
    context = Context(workspace)
    context.store.sources = _KnownDigests(context.store.catalog, workspace.root)
    runs = retraining_runs(workspace, study)
    if all(is_current(context, step, run.cohort) for run in runs for step in run.steps):
        return unchanged(context, study)
    return None


class _KnownDigests(SourceDigests):
    def _read_digest(self, source: str) -> str | None:
        raise HccdataError("A file is new or has changed.")
