from typing import Annotated

import typer
from typer import Argument, Option

from hccdata.cli import output
from hccdata.errors import DefinitionError


def tag(
    call: typer.Context,
    name: Annotated[str | None, Argument(help="Without one, the tags are listed.")] = None,
    remove: Annotated[
        bool, Option("--remove", help="Remove the tag. `gc` then frees what only it kept.")
    ] = False,
) -> None:
    """Name the present state of the store, for `sql --as-of` and `diff`. It is kept for good."""
    from hccdata.store.schema import Tag
    from hccdata.store.store import Store
    from hccdata.store.tags import add_tag, remove_tag
    from hccdata.workspace.folder import WorkspaceFolder

    store = Store(WorkspaceFolder(call.obj))
    if remove:
        if name is None:
            raise DefinitionError("Name the tag to remove, as in `hccdata tag submitted --remove`.")
        remove_tag(store, name)
        print(f'Removed the tag "{name}".')
        return
    rows = [
        [one.name, f"{one.created_at:%Y-%m-%d %H:%M}", len(one.snapshot_ids), len(one.model_ids)]
        for one in sorted(
            store.catalog.rows(Tag) if name is None else [add_tag(store, name)],
            key=lambda one: one.created_at,
        )
    ]
    print(output.table(["tag", "given (UTC)", "snapshots", "models"], rows))
