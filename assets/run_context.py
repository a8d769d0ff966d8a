"""The resource that a run's steps share: the store and the workers."""

from collections.abc import Iterator

import dagster as dg

from hccdata.steps.context import Context
from hccdata.steps.graph import finish_run
from hccdata.workspace.folder import WorkspaceFolder


def run_context(workspace: WorkspaceFolder) -> dg.ResourceDefinition:
    @dg.resource(description="The workspace's store and workers. Publishes hcc.duckdb when a run ends.")
    def hccdata(init: dg.InitResourceContext) -> Iterator[Context]:
        # A fresh folder object reads hccdata.yaml again.
        context = Context(WorkspaceFolder(workspace.root), init.log.info if init.log else None)
        try:
            yield context
        finally:
            finish_run(context)

    return hccdata
