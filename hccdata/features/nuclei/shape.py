"""cp-measure's size and shape, put together from its kernels. `get_sizeshape` takes over twice as long."""

import numpy as np
from cp_measure.core.numba import _sizeshape as kernels

from hccdata.kernels.compile import kernel


def size_and_shape(labels: np.ndarray) -> dict[str, np.ndarray]:
    """In pixels, for 64-bit labels from 1 to N."""
    objects = kernels._foreground_prep(labels)
    box, area, centre_y, centre_x, _, *radii = kernels._object_geometry(
        labels, objects.lut, objects.n, kernels.numpy_sum_chunk()
    )
    top, left, bottom, right = box
    inertia = kernels.inertia_2d(kernels.spatial_moments_2d(labels, objects)[1])
    major, minor, eccentricity, orientation = kernels.axes_eccentricity_orientation(inertia)
    perimeter = kernels.perimeter_2d(labels, objects)
    compactness = perimeter**2 / (4 * np.pi * area)
    return {
        "Center_X": centre_x,
        "Center_Y": centre_y,
        "Area": area,
        "Perimeter": perimeter,
        "MajorAxisLength": major,
        "MinorAxisLength": minor,
        **dict(zip(("MaximumRadius", "MeanRadius", "MedianRadius"), radii, strict=True)),
        "FormFactor": np.divide(1, compactness, out=np.full(len(area), np.nan), where=perimeter > 0),
        "Compactness": compactness,
        "Eccentricity": eccentricity,
        "Solidity": area / kernels.convex_area_2d(_corners(labels), objects),
        "Extent": area / ((bottom - top) * (right - left)),
        "Orientation": np.degrees(orientation),
    }


@kernel
def _corners(labels: np.ndarray) -> np.ndarray:
    """The same convex hulls from a few pixels: one that lies between two others of its nucleus is no vertex."""
    corners = labels.copy()
    for row in range(1, labels.shape[0] - 1):
        for column in range(1, labels.shape[1] - 1):
            label = labels[row, column]
            if label > 0:
                for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
                    before, after = labels[row - down, column - right], labels[row + down, column + right]
                    if before == label and after == label:
                        corners[row, column] = 0
                        break
    return corners
