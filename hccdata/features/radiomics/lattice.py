"""A region's box as one flat array with an empty border, where a neighbour is a fixed offset away."""

from functools import cached_property
from itertools import product

import numpy as np

from hccdata.features.radiomics.kernel import kernel

# The 13 of the 26 neighbours that come later in memory; the others mirror them.
DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


class Lattice:
    """Everything about a region that its filtered images share."""

    def __init__(self, inside: np.ndarray) -> None:
        self.inside = inside
        padded = np.pad(inside, 1)
        self.occupied = padded.ravel()
        self.size = padded.size
        # Unsigned indices spare numba a test for negative values at every access.
        self.positions = np.flatnonzero(padded).astype(np.uint32)
        self.offsets = (DIRECTIONS @ padded.strides).astype(np.uint32)
        self._in_box = np.flatnonzero(inside).astype(np.uint32)

    def gather(self, block: np.ndarray) -> np.ndarray:
        """The region's intensities, in the order of `positions`, from an image of its box."""
        return _gather(np.array(block, np.float64, copy=None, order="C").ravel(), self._in_box)

    @cached_property
    def has_pairs(self) -> list[bool]:
        """For each direction, whether two of the region's voxels are neighbours along it."""
        return [
            bool((self.occupied[offset:] & self.occupied[:-offset]).any()) for offset in self.offsets.tolist()
        ]

    @cached_property
    def has_runs(self) -> list[bool]:
        """For each direction, whether some line along it meets the region twice.

        pyradiomics averages run lengths over these directions only, so a flat region is treated as 2D.
        """
        return [
            paired or self._shares_a_line(step)
            for paired, step in zip(self.has_pairs, DIRECTIONS, strict=True)
        ]

    def _shares_a_line(self, step: np.ndarray) -> bool:
        lines = np.cross(np.argwhere(self.inside), step)
        return len(np.unique(lines, axis=0)) < len(lines)


@kernel
def _gather(block: np.ndarray, positions: np.ndarray) -> np.ndarray:
    gathered = np.empty(len(positions))
    for voxel in range(len(positions)):
        gathered[voxel] = block[positions[voxel]]
    return gathered
