"""Intensities become grey levels, once for all the texture matrices."""

from dataclasses import dataclass

import numpy as np

from hccdata.errors import DataError
from hccdata.features.radiomics.kernel import kernel
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.params import Setting

MAX_BINS = 60_000
MAX_OCCUPIED_BINS = 5_000


@dataclass(frozen=True)
class GreyLevels:
    """Matrices are indexed by rank among the levels that occur, so empty bins cost nothing."""

    ranks: np.ndarray
    """Over the lattice: 0 outside the region, else 1 plus the index into `levels`."""
    levels: np.ndarray
    """The bin numbers that occur, ascending from 1."""
    counts: np.ndarray
    """Voxels at each of `levels`."""


def discretise(
    intensities: np.ndarray, ordered: np.ndarray, lattice: Lattice, setting: Setting
) -> GreyLevels:
    """`ordered` is `intensities` sorted."""
    lowest, highest = float(ordered[0]), float(ordered[-1])
    if not np.isfinite(highest - lowest):
        raise DataError(
            "intensities in or next to the region are NaN or infinite. Correct the image or the mask."
        )
    bins = setting.binCount or (highest - lowest) / setting.binWidth
    if bins <= MAX_BINS:
        edges = _edges(lowest, highest, setting)
        counts = np.diff(np.searchsorted(ordered, edges))
        occupied = np.flatnonzero(counts)
        if len(occupied) <= MAX_OCCUPIED_BINS:
            rank_of_bin = np.cumsum(counts > 0, dtype=np.uint16)
            ranks = _ranks(intensities, edges, rank_of_bin, lattice.positions, lattice.size)
            return GreyLevels(ranks, occupied + 1, counts[occupied])
    raise DataError(
        f"intensities from {lowest:.4g} to {highest:.4g} fill {bins:.0f} bins, too many for a texture "
        f"matrix. A binWidth of about {(highest - lowest) / 64:.2g} would give 64."
    )


def _edges(lowest: float, highest: float, setting: Setting) -> np.ndarray:
    """Bin k holds the intensities from edge k up to, but not including, edge k + 1."""
    if setting.binCount:
        edges = np.histogram_bin_edges([lowest, highest], setting.binCount)
        edges[-1] += 1
        return edges
    edges = np.arange(lowest - lowest % setting.binWidth, highest + 2 * setting.binWidth, setting.binWidth)
    edges[0] = min(edges[0], lowest)
    return edges


@kernel
def _ranks(
    intensities: np.ndarray, edges: np.ndarray, rank_of_bin: np.ndarray, positions: np.ndarray, size: int
) -> np.ndarray:
    ranks = np.zeros(size, np.uint16)
    per_intensity, last = 1 / (edges[1] - edges[0]), len(rank_of_bin) - 1
    for voxel in range(len(positions)):
        intensity = intensities[voxel]
        # The arithmetic guess can round across an edge; the edges themselves settle it.
        guess = np.uint64(min(int((intensity - edges[0]) * per_intensity), last))
        if intensity < edges[guess]:
            guess -= np.uint64(1)
        elif intensity >= edges[guess + np.uint64(1)]:
            guess += np.uint64(1)
        ranks[positions[voxel]] = rank_of_bin[guess]
    return ranks
