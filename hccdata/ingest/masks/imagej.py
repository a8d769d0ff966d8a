"""Rasterises ImageJ's ROIs, which have columns, rows and slices but no place in the patient."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError, about
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.ingest.masks.outlines import filled

if TYPE_CHECKING:
    from roifile import ImagejRoi

ENDINGS = (".roi", ".zip")
_AREAS = ("POLYGON", "RECT", "OVAL", "FREEHAND", "TRACED")
# ImageJ counts from a pixel's corner, and of two centres on opposite edges keeps the right-hand one.
_TO_CENTRES = (0.499, 0.4999)


def read_rois(files: Sequence[Path], image: Grid, slice_number: int | None, is_backwards: bool) -> Mask:
    """The union of the ROIs. `slice_number` stands in for those that were saved without their slice."""
    inside = np.zeros(image.shape, bool)
    planes = inside[::-1] if is_backwards else inside
    for file in files:
        with about(file):
            for roi, outlines in _read(file):
                number = _slice_of(roi) or slice_number
                if number is None:
                    raise DataError(
                        'the ROI does not say which slice it is on. Give that in a "slice" column.'
                    )
                if number > len(planes):
                    raise DataError(f"the ROI is on slice {number}, but its image has {len(planes)}.")
                area = filled([outline - _TO_CENTRES for outline in outlines], planes.shape[1:])
                if not area.any():
                    raise DataError("the ROI lies outside its image. Check that it was drawn on this scan.")
                planes[number - 1] |= area
    return Mask.of(inside, image)


def _read(file: Path) -> list[tuple[ImagejRoi, list[np.ndarray]]]:
    from roifile import roiread

    try:
        found = roiread(file)
        return [(roi, _outlines(roi)) for roi in (found if isinstance(found, list) else [found])]
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"cannot be read as ImageJ ROIs ({error}). Save them again.") from None


def _outlines(roi: ImagejRoi) -> list[np.ndarray]:
    kind = roi.roitype.name
    if kind not in _AREAS:
        raise DataError(f"the ROI is a {kind.lower()}, which has no area. Draw it with an area tool.")
    if kind == "RECT" and not roi.composite and roi.rounded_rect_arc_size:
        raise DataError("the ROI is a rounded rectangle. Convert it with Edit > Selection > Interpolate.")
    if kind == "OVAL":
        # roifile's own outline of an oval has too few corners for a large one.
        corner, size = np.array([roi.left, roi.top]), np.array([roi.right - roi.left, roi.bottom - roi.top])
        angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
        return [corner + size / 2 * (1 + np.column_stack([np.cos(angles), np.sin(angles)]))]
    return list(roi.coordinates(multi=True))


def _slice_of(roi: ImagejRoi) -> int | None:
    # The ROI Manager names an ROI after its slice, row and column.
    named = re.match(r"(\d{4,})-\d{4,}-\d{4,}", roi.name)
    return roi.z_position or roi.position or (int(named[1]) if named else None)
