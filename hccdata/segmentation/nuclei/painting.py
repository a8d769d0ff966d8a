"""From competing outlines to a label image."""

import numpy as np

from hccdata.kernels.compile import kernel
from hccdata.segmentation.nuclei.labels import keep, pixel_counts

MOST_OVERLAP = 0.15


def paint(outlines: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Takes polygons of y and x in order, and skips one that overlaps those before it too much."""
    labels = np.zeros(shape, np.int32)
    _paint(outlines, labels, MOST_OVERLAP)
    return keep(labels, pixel_counts(labels) > 0)


@kernel
def _paint(outlines: np.ndarray, labels: np.ndarray, most_overlap: float) -> None:
    for index in range(len(outlines)):
        runs = _runs(outlines[index], labels.shape[0], labels.shape[1])
        area = taken = 0
        for row, start, stop in runs:
            area += stop - start
            for column in range(start, stop):
                taken += labels[row, column] > 0
        if taken <= most_overlap * area:
            # Over what was there, so that a nucleus swallows a nucleolus that was taken for one.
            for row, start, stop in runs:
                labels[row, start:stop] = index + 1


@kernel
def _runs(polygon: np.ndarray, height: int, width: int) -> list[tuple[int, int, int]]:
    """The pixels inside a polygon, as a row, the first column and the one after the last."""
    crossings = []
    for corner in range(len(polygon)):
        from_y, from_x, to_y, to_x = (
            polygon[corner - 1, 0],
            polygon[corner - 1, 1],
            polygon[corner, 0],
            polygon[corner, 1],
        )
        top, bottom = int(np.ceil(min(from_y, to_y))), int(np.ceil(max(from_y, to_y)))
        for row in range(max(top, 0), min(bottom, height)):
            column = int(np.ceil(from_x + (row - from_y) * (to_x - from_x) / (to_y - from_y)))
            crossings.append(row * (width + 1) + min(max(column, 0), width))
    crossings.sort()
    return [
        (crossings[at] // (width + 1), crossings[at] % (width + 1), crossings[at + 1] % (width + 1))
        for at in range(0, len(crossings), 2)
    ]
