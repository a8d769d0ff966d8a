import typer

from hccdata.cli import output


def verify(call: typer.Context) -> None:
    """Check that no file of the store is missing or altered."""
    from hccdata.store import verification
    from hccdata.store.store import Store
    from hccdata.workspace.folder import WorkspaceFolder

    files, faults = verification.verify(Store(WorkspaceFolder(call.obj)))
    if faults:
        print(output.table(["file", "problem", "needed by"], faults))
        output.note(
            "Restore these from a copy: a file of the store never changes, so any copy that has it will do."
        )
        raise typer.Exit(1)
    print(f"The store is whole: {files} files checked.")
