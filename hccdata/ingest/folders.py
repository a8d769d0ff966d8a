"""Lists the files under a folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path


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
