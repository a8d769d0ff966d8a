"""Reads DICOM Segmentation objects: binary, fractional and label maps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid, check_size
from hccdata.imaging.mask import Mask
from hccdata.ingest.dicom.datasets import frame_attributes
from hccdata.ingest.dicom.stacks import MAX_DRIFT_VOXELS, SAME_POSITION_MM, axes_of

if TYPE_CHECKING:
    from pydicom import Dataset

_PER_FRAME = (
    "ReferencedSegmentNumber",
    "ImagePositionPatient",
    "ImageOrientationPatient",
    "PixelSpacing",
    "SpacingBetweenSlices",
)


def segment_names(dataset: Dataset) -> dict[int, str]:
    background = (0, dataset.get("PixelPaddingValue"))
    return {
        int(one.SegmentNumber): str(one.get("SegmentLabel") or one.SegmentNumber)
        for one in dataset.get("SegmentSequence") or ()
        if one.SegmentNumber not in background
    }


def read_segment(dataset: Dataset, number: int, image: Grid) -> Mask:
    """On a grid of the file's own. Frames come in any order, and empty ones may be left out."""
    from pydicom.pixels import iter_pixels

    frames = frame_attributes(dataset, _PER_FRAME)
    if any(keyword not in frame for frame in frames for keyword in _PER_FRAME[1:4]):
        raise DataError("its frames do not say where they lie. Export it again, or as a label map.")
    own = [at for at, frame in enumerate(frames) if frame.get("ReferencedSegmentNumber", number) == number]
    if not own:
        raise DataError("the mask is empty. Check that the segmentation was saved.")
    grid, levels = _grid([frames[at] for at in own], (dataset.Columns, dataset.Rows), image)
    inside = np.zeros(grid.shape, bool)
    for level, pixels in zip(levels, iter_pixels(dataset, indices=own), strict=True):
        if dataset.SegmentationType == "LABELMAP":
            inside[level] |= pixels == number
        else:
            inside[level] |= pixels >= (dataset.get("MaximumFractionalValue") or 1) / 2
    return Mask.of(inside, grid)


def _grid(frames: list[dict[str, Any]], matrix: tuple[int, int], image: Grid) -> tuple[Grid, np.ndarray]:
    """The grid that the frames lie on, and each one's slice of it."""
    axes = axes_of(np.array(frames[0]["ImageOrientationPatient"], float))
    positions = np.array([frame["ImagePositionPatient"] for frame in frames], float)
    heights = positions @ axes[:, 2]
    gaps = np.diff(np.sort(heights))
    # Where frames are left out, the gaps between the others overstate the spacing, so they are tried last.
    spacings = [
        abs(float(frames[0].get("SpacingBetweenSlices", 0))),
        np.abs(axes[:, 2] @ image.steps).max(),
        *np.sort(gaps[gaps > SAME_POSITION_MM])[:1],
    ]
    for spacing in filter(None, spacings):
        levels = np.rint((heights - heights.min()) / spacing).astype(int)
        grid = Grid(
            size=(*matrix, int(levels.max()) + 1),
            spacing=tuple(map(float, (*frames[0]["PixelSpacing"][::-1], spacing))),
            origin=tuple(positions[heights.argmin()].tolist()),
            direction=tuple(axes.ravel().tolist()),
        )
        if np.abs(grid.to_indices(positions) - np.outer(levels, (0, 0, 1))).max() < MAX_DRIFT_VOXELS:
            check_size(grid.size)
            return grid, levels
    raise DataError("its frames are tilted or unevenly spaced. Export it on the grid of its scan.")
