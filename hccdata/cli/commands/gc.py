from datetime import timedelta
from typing import Annotated

import typer
from typer import Option

from hccdata.cli import output


def gc(
    call: typer.Context,
    older_than: Annotated[
        float, Option(min=0, max=36500, help="Keep what was replaced within so many days.")
    ] = 7,
    yes: Annotated[bool, Option("--yes", "-y", help="Remove without asking.")] = False,
) -> None:
    """Free the space of what no current snapshot, model or tag needs. It is shown first."""
    from rich.filesize import decimal

    from hccdata.store.garbage import find_garbage
    from hccdata.store.references import explaining_damage
    from hccdata.store.schema import now
    from hccdata.store.store import Store
    from hccdata.workspace.folder import WorkspaceFolder

    store, grace = Store(WorkspaceFolder(call.obj)), timedelta(older_than)
    before = now() - grace
    with store.in_use(alone=True, waiting=output.note), explaining_damage():
        garbage = find_garbage(store, before)
        size = decimal(sum(file.stat().st_size for file in garbage.files))
    if not garbage:
        print(
            f"Nothing to remove{f' that was replaced over {older_than:g} days ago (--older-than)' if grace else ''}."
        )
        return
    if garbage.snapshots:
        rows = [
            [one.id, one.cohort, one.stage, one.name, f"{one.created_at:%Y-%m-%d %H:%M}"]
            for one in garbage.snapshots
        ]
        print(output.table(["snapshot", "cohort", "stage", "name", "made (UTC)"], rows) + "\n")
    print(
        f"Unneeded: {len(garbage.snapshots)} snapshots, {len(garbage.models)} models, the values of "
        f"{sum(map(len, garbage.values.values()))} items, and {len(garbage.files)} files of {size}."
    )
    if not (yes or output.confirmed("Remove them?")):
        print("Nothing was removed. To remove them without being asked, add --yes.")
        return
    # Runs may have gone on while the question stood.
    with store.in_use(alone=True, waiting=output.note), explaining_damage():
        find_garbage(store, before).remove(store, grace)
    print("Removed.")
