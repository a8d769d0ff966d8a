from pathlib import Path


def init(folder: Path) -> None:
    """Create a workspace."""
    from hccdata.workspace.folder import WorkspaceFolder

    print(f"{WorkspaceFolder.create(folder).root} is a workspace. Describe your data in cohorts/NAME.yaml.")
