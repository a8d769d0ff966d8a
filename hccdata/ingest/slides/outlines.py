"""What the readers of annotations share."""

import gzip
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from hccdata.errors import DataError


class Annotation(NamedTuple):
    names: list[str]
    """Its class or group, its own name and the like: the likeliest to tell its tissue comes first."""
    shape: shapely.Geometry
    """In pixels from the corner of the slide's scanned area."""


def content_of(path: Path, most_megabytes: int) -> bytes:
    """QuPath offers to compress what it exports."""
    limit = most_megabytes * 10**6
    content: bytes | None
    try:
        with path.open("rb") as file:
            signature = file.read(2)
            file.seek(0)
            if signature == b"PK":
                archive = zipfile.ZipFile(file)
                content = archive.open(max(archive.infolist(), key=lambda one: one.file_size)).read(limit + 1)
            elif signature == b"\x1f\x8b":
                content = gzip.GzipFile(fileobj=file).read(limit + 1)
            else:
                content = file.read() if path.stat().st_size <= limit else None
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile):
        raise DataError("the file is damaged or cannot be read. Copy or export it again.") from None
    if content is None or len(content) > limit:
        raise DataError(
            f"it is over the limit of {most_megabytes} MB. Export fewer objects, without measurements."
        )
    return content


def enclosed(shape: shapely.Geometry) -> shapely.Geometry:
    """The area within outlines. One that is drawn by hand often crosses itself, and a line encloses nothing."""
    if not np.isfinite(shapely.get_coordinates(shape)).all():
        raise ValueError("a coordinate is no number")
    parts = shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False))
    return shapely.union_all(parts[shapely.area(parts) > 0])
