from typing import Annotated

import typer
from typer import Argument

from hccdata.cli import output
from hccdata.errors import some_of

MOST_LISTED, MOST_LINES = 12, 50


def diff(
    call: typer.Context,
    old: Annotated[
        str, Argument(help="A tag, day or time; or the id of a snapshot, feature version or model.")
    ],
    new: Annotated[str | None, Argument(help="One of the same kind. Default: what is current now.")] = None,
) -> None:
    """Show what differs between two states, snapshots, feature versions or models, and why."""
    from hccdata.api.workspace import Workspace
    from hccdata.steps.changes import BECOMES

    differences = Workspace(call.obj).diff(old, new)
    for (subject,), own in differences.group_by("subject", maintain_order=True):
        rows = [
            [change, line]
            for change, items in own["change", "items"].iter_rows()
            for line in (
                items[:MOST_LINES] if items and BECOMES in items[0] else [some_of(items, MOST_LISTED)]
            )
        ]
        print(f"{output.table([str(subject), ''], rows)}\n")
    if differences.is_empty():
        print("Nothing differs.")
