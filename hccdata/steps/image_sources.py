"""How the store records where an image is, and finds it again."""

from collections.abc import Mapping, Sequence
from typing import Any

from hccdata.digests import digest_of
from hccdata.ingest.image_source import ImageSource
from hccdata.steps.context import Context

SOURCE_COLUMNS = ("files", "part", "layout")


def combined_digest(digests: Sequence[str | None], part: int | None = None) -> str:
    """For the whole of a single file its own SHA-256, which users can check with `sha256sum`."""
    return str(digests[0]) if len(digests) == 1 and part is None else digest_of(list(digests), part)


def is_unchanged(row: Mapping[str, Any], present: Mapping[str, str | None]) -> bool:
    """Whether files with the digests `present` are still the image of a row that has its `image_digest`."""
    return combined_digest([present[file] for file in row["files"]], row["part"]) == row["image_digest"]


def columns_of(context: Context, image: ImageSource) -> dict[str, Any]:
    return {
        "files": [context.workspace.portable(file) for file in image.files],
        "part": image.part,
        "layout": image.stack and image.stack.to_json(),
    }


def source_of(context: Context, row: Mapping[str, Any]) -> ImageSource:
    """From a row of `images`. Its `read` can be sent to a worker."""
    from hccdata.ingest.dicom.stacks import Stack

    files = tuple(context.workspace.root / file for file in row["files"])
    return ImageSource(files, row["part"], Stack.from_json(row["layout"]) if row["layout"] else None)
