"""What the commands' signatures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from hccdata.steps.context import Context
    from hccdata.workspace.folder import WorkspaceFolder

Cohort = Annotated[str, typer.Argument(help="The name of a file in cohorts/.")]
Study = Annotated[str, typer.Argument(help="The name of a file in studies/.")]


def workspace_of(call: typer.Context) -> WorkspaceFolder:
    from hccdata.workspace.folder import WorkspaceFolder

    return WorkspaceFolder(call.obj)


def context_of(call: typer.Context) -> Context:
    from hccdata.steps.context import Context

    return Context(workspace_of(call))
