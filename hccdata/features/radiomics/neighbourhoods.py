"""Counts over each voxel's neighbours on a `Lattice`: the matrices behind GLDM and NGTDM."""

import numpy as np

from hccdata.kernels.compile import kernel


@kernel
def sums(levels: np.ndarray, stretches: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Over the lattice, the sum of each voxel's neighbours."""
    around = np.empty(len(levels), np.uint32)
    for start, stop, _, _ in stretches:
        totals = around[start:stop]
        totals[:] = 0
        for offset in offsets:
            before, after = levels[start - offset :], levels[start + offset :]
            for voxel in range(len(totals)):
                totals[voxel] += np.uint32(before[voxel]) + np.uint32(after[voxel])
    return around


@kernel
def tone_differences(
    ranks: np.ndarray,
    levels: np.ndarray,
    positions: np.ndarray,
    around: np.ndarray,
    neighbour_counts: np.ndarray,
) -> np.ndarray:
    """Per level, the summed distance between its voxels and the mean level of their neighbours."""
    differences = np.zeros(len(levels))
    for position in positions:
        neighbours, row = neighbour_counts[position], np.uint64(ranks[position] - 1)
        if neighbours:
            differences[row] += abs(levels[row] - around[position] / neighbours)
    return differences


@kernel
def similar_counts(
    levels: np.ndarray, stretches: np.ndarray, offsets: np.ndarray, tolerance: np.uint16
) -> np.ndarray:
    """Over the lattice, how many of each voxel's neighbours are within `tolerance` levels of it."""
    similar = np.empty(len(levels), np.uint16)
    for start, stop, _, _ in stretches:
        centre, counts = levels[start:stop], similar[start:stop]
        counts[:] = 0
        for offset in offsets:
            before, after = levels[start - offset :], levels[start + offset :]
            for voxel in range(len(counts)):
                counts[voxel] += _is_similar(centre[voxel], before[voxel], tolerance)
                counts[voxel] += _is_similar(centre[voxel], after[voxel], tolerance)
    return similar


@kernel
def _is_similar(level: np.uint16, neighbour: np.uint16, tolerance: np.uint16) -> np.bool_:
    return (neighbour != 0) & (np.uint16(max(level, neighbour) - min(level, neighbour)) <= tolerance)


@kernel
def dependences(
    ranks: np.ndarray, positions: np.ndarray, similar: np.ndarray, level_count: int, most: int
) -> np.ndarray:
    """Voxels by level and by their number of similar neighbours, which is at `most`."""
    counts = np.zeros((level_count + 1, most + 1), np.uint32)
    for position in positions:
        counts[ranks[position], similar[position]] += np.uint32(1)
    return counts[1:]
