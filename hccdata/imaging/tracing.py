"""Turns labels into outlines."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy.ndimage import find_objects
from skimage.measure import find_contours


def traced(labels: np.ndarray) -> Iterator[np.ndarray]:
    """For each label from 1, a closed ring of x and y, counted from the outer corner of the first pixel."""
    for label, (rows, columns) in enumerate(find_objects(labels), start=1):
        inside = np.pad(labels[rows, columns] == label, 1)
        ring = max(find_contours(inside, 0.5, fully_connected="high"), key=len)
        corners = shapely.get_coordinates(shapely.simplify(shapely.LineString(ring[:, ::-1]), 0))
        yield corners + np.array([columns.start, rows.start]) - 0.5
