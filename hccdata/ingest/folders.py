"""Lists the files that a path stands for."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from hccdata.ingest.volumes import files_of, is_volume_file
from hccdata.workspace.folder import WorkspaceFolder


def users_files(workspace: WorkspaceFolder, path: Path) -> list[str]:
    """The files that a path stands for. A folder may hold the workspace, whose own files are left out."""
    if is_volume_file(path):
        return list(map(str, files_of(path)))
    written_by_runs = [
        workspace.root / name for name in ("store", "reports", "dagster_home", "exports", "corrections")
    ]
    return [file for file in files_under(path, written_by_runs) if not file.endswith("hcc.duckdb")]


def files_under(root: Path, left_out: Collection[Path] = ()) -> list[str]:
    """Every file in order, through links. A folder that cannot be listed stands for its files."""
    if not root.is_dir():
        return [str(root)]
    found: list[str] = []
    visited = {os.path.realpath(path) for path in left_out}
    errors: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=errors.append, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        found += (f"{folder}{os.sep}{name}" for name in sorted(names))
    return found + [error.filename for error in errors]


def common_path(files: Iterable[Path | str]) -> Path:
    """The folder that holds them all, or the file where there is only one."""
    ordered = sorted(map(str, files))
    return Path(os.path.commonpath([ordered[0], ordered[-1]]))
