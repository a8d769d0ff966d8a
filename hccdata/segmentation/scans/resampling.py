"""Linear resampling between two grids that span the same block, as one matrix product along each axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hccdata.imaging.grid import Box


@dataclass(frozen=True)
class Resampling:
    old_shape: Sequence[int]
    new_shape: Sequence[int]

    def of_part(self, values: np.ndarray, box: Box) -> tuple[np.ndarray, Box]:
        """`values` fill `box` of the old grid, and the rest is 0. Returns the part of the new grid that they reach."""
        matrices, reached = [], []
        for old, new, span in zip(self.old_shape, self.new_shape, box, strict=True):
            matrix = _matrix(old, new)[:, span]
            rows = np.flatnonzero(matrix.any(axis=1))
            reached.append(slice(int(rows[0]), int(rows[-1]) + 1))
            matrices.append(matrix[reached[-1]])
        along_z, along_y, along_x = matrices
        # Slice by slice, a scan is never held whole as floats, and each product stays in the cache.
        planes = np.stack([along_y @ plane.astype(np.float32) @ along_x.T for plane in values])
        return np.tensordot(along_z, planes, 1), tuple(reached)

    def of(self, values: np.ndarray, box: Box = (slice(None),) * 3) -> np.ndarray:
        whole = np.zeros(self.new_shape, np.float32)
        part, reached = self.of_part(values, box)
        whole[reached] = part
        return whole


def _matrix(old: int, new: int) -> np.ndarray:
    """Onto a coarser grid the tent widens, so that every voxel counts and noise does not alias."""
    ratio = old / new
    distance = np.abs((np.arange(new)[:, None] + 0.5) * ratio - (np.arange(old) + 0.5))
    tent = np.maximum(1 - distance / max(ratio, 1), 0)
    return (tent / tent.sum(axis=1, keepdims=True)).astype(np.float32)
