"""Checks a scan and its masks against each other. It runs in a worker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hccdata.errors import about
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.masks.source import MaskSource

if TYPE_CHECKING:
    from hccdata.imaging.grid import Grid
    from hccdata.imaging.mask import Mask

# Fewer gaps may lie between the nodules of one mask.
_GAPS_OF_STRIPES = 3


def inspect(image: ImageSource, mask: MaskSource | None, liver: MaskSource | None) -> dict[str, Any]:
    """The image's geometry, and its masks on its grid in their stored form."""
    grid, parts = image.geometry()
    is_backwards = bool(image.stack and image.stack.is_numbered_backwards)
    found: dict[str, Any] = {"parts": parts}
    for axis, size, spacing in zip("xyz", grid.size, grid.spacing, strict=True):
        found |= {f"size_{axis}": size, f"spacing_{axis}_mm": spacing}
    if mask:
        with about(mask.path):
            drawn = mask.read(grid, is_backwards)
            placed = drawn.on(grid)
            found |= described(placed) | {"doubt": _misplaced(drawn.grid, grid) or _striped(placed)}
    if liver:
        with about(liver.path):
            found["liver_blob"] = liver.read(grid, is_backwards).on(grid).to_bytes()
    return found


def described(lesion: Mask) -> dict[str, Any]:
    return {
        "voxels": lesion.voxels,
        "volume_ml": lesion.volume_ml,
        "diameter_mm": lesion.diameter_mm,
        "blob": lesion.to_bytes(),
    }


def _misplaced(drawn_on: Grid, image: Grid) -> str | None:
    from hccdata.imaging.grid import Reorientation

    ours, theirs = (Reorientation.to_lps(grid).of_grid(grid) for grid in (drawn_on, image))
    if ours.size != theirs.size or ours.matches(theirs):
        return None
    return (
        "it has its image's size but another origin, spacing or direction, and was placed by its own. "
        "See with `hccdata thumbnails` whether that is right."
    )


def _striped(mask: Mask) -> str | None:
    filled = (mask.inside.max(axis=plane) for plane in ((1, 2), (0, 2), (0, 1)))
    gaps = max(int((slices[:-1] & ~slices[1:]).sum()) for slices in filled)
    if gaps < _GAPS_OF_STRIPES:
        return None
    return (
        f"it has empty slices between filled ones in {gaps} places, and is measured so. "
        "If only some slices were drawn, fill those between."
    )
