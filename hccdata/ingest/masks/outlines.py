"""Fills outlines."""

from collections.abc import Iterable

import numpy as np


def filled(outlines: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie within an odd number of the outlines, so that an inner one cuts a hole.

    Each outline is rows of x and y, and pixel centres are whole numbers.
    """
    height, width = shape
    crossings = np.zeros((height, width + 1), np.uint8)
    for outline in outlines:
        # Rounding decides alike for every edge whether a centre that lies right on it is inside.
        starts = np.round(np.asarray(outline, float), 4)
        ends = np.roll(starts, -1, axis=0)
        first, last = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0).clip(0, height)).astype(int)
        edges = np.repeat(np.arange(len(starts)), last - first)
        rows = np.arange(len(edges)) - np.searchsorted(edges, edges) + first[edges]
        (x, y), (run, rise) = starts[edges].T, (ends - starts)[edges].T
        columns = np.ceil((x + (rows - y) * run / rise).clip(0, width)).astype(int)
        np.bitwise_xor.at(crossings, (rows, columns), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)
