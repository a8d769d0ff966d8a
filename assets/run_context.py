"""The resource that a run's steps share: the store and the workers."""

from collections.abc import Iterator

import dagster as dg

from hccdata.cli.killed_runs import alive
from hccdata.steps import dagster_names
from hccdata.steps.context import Context
from hccdata.steps.graph import finish_run
from hccdata.steps.sound_folder import SoundFolder
from hccdata.steps.watching import wait_until_quiet
from hccdata.workspace.folder import WorkspaceFolder


def run_context(workspace: WorkspaceFolder) -> dg.ResourceDefinition:
    @dg.resource(description="The workspace's store and workers. Publishes hcc.duckdb when a run ends.")
    def hccdata(init: dg.InitResourceContext) -> Iterator[Context]:
        assert init.run and init.log
        # A fresh folder object reads hccdata.yaml again.
        context = Context(SoundFolder(workspace.root), init.log.info)
        with alive(context, init.run.run_id):
            try:
                if dagster_names.QUIET_TAG in init.run.tags:
                    wait_until_quiet(context, init.run.tags[dagster_names.PARTITION_TAG], init.log.info)
                yield context
            finally:
                # What was set aside for a fault would be retired as undefined.
                context.workspace = WorkspaceFolder(workspace.root)
                finish_run(context)

    return hccdata
