"""Pairs the pictures in a folder with the files that outline their nuclei. No pixel is read."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hccdata.errors import DataError, some_of
from hccdata.ingest.folders import files_under

_FILE = re.compile(
    r"(?P<name>[^.].*?)(?P<mark>[-_. ](label|mask|nuclei)s?)?"
    r"(?:(\.ome)?\.(png|jpe?g|tiff?|bmp)|(?P<outlines>\.npy|\.geojson(\.gz|\.zip)?))",
    re.IGNORECASE,
)
_PICTURE_FOLDERS, _LABEL_FOLDERS = {"images"}, {"labels", "masks"}
_LAYOUT = "Beside each NAME.png put NAME_labels.png or NAME.geojson, or use the folders images and masks."


class LabelledTile(NamedTuple):
    patient: str
    """The subfolder that the tile is in, or else the tile's own name."""
    picture: Path
    labels: Path


def tiles_in(folder: Path) -> list[LabelledTile]:
    """In its subfolders too. A tile that lacks its other half is an error, as it may be the only one of its kind."""
    if not folder.is_dir():
        raise DataError(f"{folder}: there is no such folder. Name the one that holds the labelled tiles.")
    by_name: dict[Path, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in map(Path, files_under(folder)):
        inner = path.relative_to(folder)
        if (parts := _FILE.fullmatch(path.name)) and not any(one.startswith(".") for one in inner.parts):
            kind = inner.parent.name.casefold()
            place = inner.parents[kind in _PICTURE_FOLDERS | _LABEL_FOLDERS]
            is_labels = bool(parts["mark"] or parts["outlines"]) or kind in _LABEL_FOLDERS
            by_name[place / parts["name"]][is_labels].append(path)
    if not by_name:
        raise DataError(f"{folder}: it holds no picture. {_LAYOUT}")
    for pictures, labels in by_name.values():
        if (len(pictures), len(labels)) != (1, 1):
            names = some_of(path.relative_to(folder) for path in pictures + labels)
            raise DataError(
                f"{folder}: one picture and one file of labels are needed, but found {names}. {_LAYOUT}"
            )
    return [
        LabelledTile(name.parts[0], pictures[0], labels[0])
        for name, (pictures, labels) in sorted(by_name.items())
    ]
