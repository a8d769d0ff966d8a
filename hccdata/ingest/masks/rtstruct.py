"""Rasterises the contours of a DICOM RT Structure Set."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid, check_size
from hccdata.imaging.mask import Mask
from hccdata.ingest.masks.outlines import filled

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_OFF_SLICE_VOXELS = 0.3


def structure_names(dataset: Dataset) -> dict[int, str]:
    structures = dataset.get("StructureSetROISequence") or ()
    return {int(one.ROINumber): str(one.get("ROIName") or one.ROINumber) for one in structures}


def read_structure(dataset: Dataset, number: int, image: Grid) -> Mask:
    """On the image's lattice, extended as far as the contours reach."""
    contours = [
        image.to_indices(np.array(contour.ContourData, float).reshape(-1, 3))
        for structure in dataset.get("ROIContourSequence") or ()
        if structure.ReferencedROINumber == number
        for contour in structure.get("ContourSequence") or ()
        if contour.ContourGeometricType.startswith("CLOSED")
    ]
    if not contours:
        raise DataError("the mask is empty: the structure has no closed contour.")
    through = _slice_axis(contours)
    points = np.concatenate(contours)
    corner, end = np.floor(points.min(axis=0)).astype(int), np.ceil(points.max(axis=0)).astype(int) + 1
    grid = image.cropped(tuple(map(slice, corner.tolist(), end.tolist()))[::-1])
    check_size(grid.size)
    by_level: dict[int, list[np.ndarray]] = defaultdict(list)
    for contour in contours:
        by_level[round(contour[0, through]) - corner[through]].append(np.delete(contour - corner, through, 1))
    inside = np.zeros(grid.shape, bool)
    planes = np.moveaxis(inside, 2 - through, 0)
    for level, outlines in by_level.items():
        planes[level] = filled(outlines, planes.shape[1:])
    return Mask.of(inside, grid)


def _slice_axis(contours: list[np.ndarray]) -> int:
    for axis in (2, 1, 0):
        if all(np.abs(one[:, axis] - round(one[0, axis])).max() < MAX_OFF_SLICE_VOXELS for one in contours):
            return axis
    raise DataError(
        "its contours do not lie on the image's slices. Check that they were drawn on this scan, "
        "or export them as a label map."
    )
