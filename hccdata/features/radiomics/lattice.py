"""A region's box as one flat array with an empty border, where a neighbour is a fixed offset away."""

from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from hccdata.features.radiomics import neighbourhoods
from hccdata.imaging.mask import Mask
from hccdata.kernels.compile import kernel

# A stretch this long keeps a sweep's working set in the fastest cache.
STRETCH = 1024


class Direction(NamedTuple):
    offset: np.uint32
    step_mm: np.ndarray
    families: set[str]
    """The feature classes that count along it."""


class Lattice:
    """Everything about a region that its filtered images share.

    Offsets lead to later voxels in memory; the others mirror them. Zones follow the `unit_offsets`, and
    neighbourhoods the `offsets` at the chosen distances.
    """

    def __init__(self, region: Mask, distances: tuple[int, ...], flat_axis: int | None) -> None:
        self.region = region
        reach = tuple(
            0 if axis == flat_axis else min(max(distances), extent - 1)
            for axis, extent in enumerate(region.inside.shape)
        )
        padded = np.pad(region.inside, [(margin, margin) for margin in reach])
        self.occupied, self.size = padded.ravel(), padded.size
        # Unsigned indices spare numba a test for negative values at every access.
        self.positions = np.flatnonzero(padded).astype(np.uint32)
        self.stretches = _stretches(self.positions)
        self._reach, self._distances = reach, distances
        self.unit_steps = _steps(reach, (1,))
        self._strides = np.cumprod([1, padded.shape[2], padded.shape[1]])[::-1]
        self.unit_offsets = (self.unit_steps @ self._strides).astype(np.uint32)
        self.offsets = (_steps(reach, distances) @ self._strides).astype(np.uint32)
        self._in_box = np.flatnonzero(region.inside).astype(np.uint32)

    def gather(self, block: np.ndarray) -> np.ndarray:
        """The region's intensities, in the order of `positions`, from an image of its box."""
        precision = np.float32 if block.dtype == np.float32 else np.float64
        return _gather(np.require(block, precision, ["C", "W"]).ravel(), self._in_box)

    @cached_property
    def directions(self) -> list[Direction]:
        """Pairs count along a step that joins two voxels, and runs along a line that meets the region twice.

        pyradiomics averages over these directions only, so a flat region is treated as 2D.
        """
        found = []
        for step in _steps(self._reach, (1, *self._distances)):
            offset, distance = np.uint32(step @ self._strides), max(map(abs, step))
            has_pairs = _any_pair(self.occupied, self.positions, offset)
            families = set()
            if distance in self._distances and has_pairs:
                families.add("glcm")
            if distance == 1 and (has_pairs or self._shares_a_line(step)):
                families.add("glrlm")
            found.append(Direction(offset, step * self.region.grid.spacing[::-1], families))
        return found

    @cached_property
    def neighbour_counts(self) -> np.ndarray:
        """Over the lattice, how many of a voxel's neighbours lie in the region."""
        return neighbourhoods.sums(self.occupied.astype(np.uint16), self.stretches, self.offsets)

    def _shares_a_line(self, step: np.ndarray) -> bool:
        lines = np.cross(np.argwhere(self.region.inside), step)
        return len(np.unique(lines, axis=0)) < len(lines)


@cache
def _steps(reach: tuple[int, ...], distances: tuple[int, ...]) -> np.ndarray:
    """Those within `reach` along each axis whose longest component is one of `distances`."""
    every = product(*(range(-margin, margin + 1) for margin in reach))
    return np.array(
        [step for step in every if step > (0, 0, 0) and max(map(abs, step)) in distances], int
    ).reshape(-1, 3)


@kernel
def _stretches(positions: np.ndarray) -> np.ndarray:
    """Pieces of the lattice that cover the region and little else, for sweeps that the compiler vectorises.

    A row holds a piece's start and stop in the lattice, then its start and stop among `positions`.
    """
    stretches = np.empty((positions[-1] // STRETCH + 1, 4), np.int64)
    count = first = 0
    for last in range(1, len(positions) + 1):
        if last == len(positions) or positions[last] >= positions[first] + STRETCH:
            stretches[count, 0], stretches[count, 1] = positions[first], positions[last - 1] + 1
            stretches[count, 2], stretches[count, 3] = first, last
            count, first = count + 1, last
    return stretches[:count]


@kernel
def _any_pair(occupied: np.ndarray, positions: np.ndarray, offset: np.uint32) -> bool:
    for position in positions:  # noqa: SIM110
        if occupied[position + offset]:
            return True
    return False


@kernel
def _gather(block: np.ndarray, positions: np.ndarray) -> np.ndarray:
    gathered = np.empty(len(positions), block.dtype)
    for voxel in range(len(positions)):
        gathered[voxel] = block[positions[voxel]]
    return gathered
