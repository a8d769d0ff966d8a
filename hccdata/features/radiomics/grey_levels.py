"""Intensities become grey levels, once for all the texture matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hccdata.errors import DataError
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.params import Setting
from hccdata.kernels.compile import kernel

MAX_BINS = 60_000
MAX_OCCUPIED_BINS = 5_000
SUITABLE_BINS = 64


@dataclass(frozen=True)
class GreyLevels:
    """Matrices are indexed by rank among the levels that occur, so empty bins cost nothing."""

    ranks: np.ndarray
    """Over the lattice: 0 outside the region, else 1 plus the index into `levels`."""
    levels: np.ndarray
    """The bin numbers that occur, ascending from 1."""
    counts: np.ndarray
    """Voxels at each of `levels`."""

    @cached_property
    def on_lattice(self) -> np.ndarray:
        """As `ranks`, but holding the levels themselves."""
        has_gaps = self.levels[-1] != len(self.levels)
        return _looked_up(self.ranks, np.append(0, self.levels).astype(np.uint16)) if has_gaps else self.ranks


def discretise(
    image: str, intensities: np.ndarray, ordered: np.ndarray, lattice: Lattice, setting: Setting
) -> GreyLevels:
    """`ordered` is `intensities` sorted."""
    lowest, highest = float(ordered[0]), float(ordered[-1])
    if not np.isfinite(highest - lowest):
        raise DataError(
            "intensities in or next to the region are NaN or infinite. Correct the image or the mask."
        )
    bins = setting.binCount or (highest - lowest) / setting.binWidth
    if bins <= MAX_BINS:
        edges = _edges(ordered[[0, -1]], setting)
        counts = np.diff(_first_at_or_above(ordered, edges))
        occupied = np.flatnonzero(counts)
        if len(occupied) <= MAX_OCCUPIED_BINS:
            rank_of_bin = np.cumsum(counts > 0, dtype=np.uint16)
            ranks = _ranks(intensities, edges, rank_of_bin, lattice.positions, lattice.size)
            return GreyLevels(ranks, occupied + 1, counts[occupied])
    remedy = (
        f"Use a binCount such as {SUITABLE_BINS}." if setting.binCount else _suitable_width(lowest, highest)
    )
    raise DataError(
        f"the {image} intensities from {lowest:.4g} to {highest:.4g} fill {bins:,.0f} bins, too many for a "
        f"texture matrix. {remedy}"
    )


def why_so_few(lowest: float, highest: float, width: float) -> str:
    if lowest == highest:
        return (
            f"every intensity is {lowest:.4g}, so no binWidth gives it texture. Check the scan and the mask."
        )
    return (
        f"binWidth {width:g} leaves one or two grey levels between intensities {lowest:.4g} and "
        f"{highest:.4g}, so the texture features say little. {_suitable_width(lowest, highest)}"
    )


def _suitable_width(lowest: float, highest: float) -> str:
    width = np.format_float_positional((highest - lowest) / SUITABLE_BINS, 2, fractional=False, trim="-")
    return f"A binWidth of about {width} would give {SUITABLE_BINS} bins."


def _edges(extremes: np.ndarray, setting: Setting) -> np.ndarray:
    """Bin k holds the intensities from edge k up to, but not including, edge k + 1.

    The arithmetic is in the image's precision, which decides the bin of an intensity on an edge.
    """
    lowest, highest = extremes
    if setting.binCount:
        if lowest == highest:
            lowest, highest = lowest - 0.5, highest + 0.5
        edges = np.linspace(lowest, highest, setting.binCount + 1, dtype=extremes.dtype).astype(np.float64)
        edges[-1] = np.inf
        return edges
    edges = np.arange(lowest - lowest % setting.binWidth, highest + 2 * setting.binWidth, setting.binWidth)
    # Rounding must leave no intensity outside the edges.
    return np.array([min([lowest, *edges[:1]]), *edges[1:], np.inf], np.float64)


@kernel
def _first_at_or_above(ordered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    # NumPy would first copy float32 intensities to the precision of the edges.
    firsts = np.empty(len(edges), np.int64)
    for index, edge in enumerate(edges):
        low, high = 0, len(ordered)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ordered[middle] < edge else (low, middle)
        firsts[index] = low
    return firsts


@kernel
def _looked_up(ranks: np.ndarray, level_of_rank: np.ndarray) -> np.ndarray:
    levels = np.empty_like(ranks)
    for voxel in range(len(ranks)):
        levels[voxel] = level_of_rank[ranks[voxel]]
    return levels


@kernel
def _ranks(
    intensities: np.ndarray, edges: np.ndarray, rank_of_bin: np.ndarray, positions: np.ndarray, size: int
) -> np.ndarray:
    ranks = np.zeros(size, np.uint16)
    per_intensity, last = 1 / max(edges[1] - edges[0], 1e-300), len(rank_of_bin) - 1
    for voxel in range(len(positions)):
        intensity = intensities[voxel]
        # The arithmetic guess can round across an edge; the edges themselves settle it.
        guess = np.uint64(min((intensity - edges[0]) * per_intensity, last))
        while intensity < edges[guess]:
            guess -= np.uint64(1)
        while intensity >= edges[guess + np.uint64(1)]:
            guess += np.uint64(1)
        ranks[positions[voxel]] = rank_of_bin[guess]
    return ranks
