"""Counts along one direction of a `Lattice`: the matrices behind GLCM and GLRLM. Row r is the level of rank r + 1."""

import numpy as np

from hccdata.features.radiomics.lattice import STRETCH
from hccdata.kernels.compile import kernel


@kernel
def pairs_and_runs(
    ranks: np.ndarray,
    positions: np.ndarray,
    stretches: np.ndarray,
    offset: np.uint32,
    level_count: int,
    longest: int,
    is_symmetric: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The co-occurrence matrix and the run-length matrix along one direction.

    A voxel either differs from the one before it, or extends that one's run. So a single branch-free
    count per voxel holds both matrices: column `previous rank` in the first case, and column
    `level_count + steps into the run` in the second.
    """
    tally = np.zeros((level_count + 1, level_count + longest + 1), np.uint32)
    if offset == 1:
        _count_along_rows(ranks, positions, tally)
    else:
        _count_across_rows(ranks, positions, stretches, offset, tally)

    pairs = np.empty((level_count, level_count))
    runs = np.empty((level_count, longest), np.uint32)
    for row in range(level_count):
        for column in range(level_count):
            pairs[row, column] = tally[column + 1, row + 1] + is_symmetric * tally[row + 1, column + 1]
        at_least = tally[row + 1, level_count + 1 :]
        pairs[row, row] = (1 + is_symmetric) * at_least.sum()
        runs[row, 0] = tally[row + 1, : level_count + 1].sum() - at_least[0]
        for length in range(1, longest):
            runs[row, length] = at_least[length - 1] - at_least[length]
    return pairs, runs


@kernel
def _count_across_rows(
    ranks: np.ndarray, positions: np.ndarray, stretches: np.ndarray, offset: np.uint32, tally: np.ndarray
) -> None:
    """Finds each voxel's cell in a vectorised loop, which leaves little for the count that cannot be."""
    level_count, width, cells = np.uint16(len(tally) - 1), np.uint32(tally.shape[1]), tally.ravel()
    steps_into_run, cell_of = np.empty(len(ranks), np.uint16), np.empty(STRETCH, np.uint32)
    # Within a piece no longer than the offset, no voxel waits for another.
    piece = offset // 32 * 32 or offset // 8 * 8 or STRETCH
    for start, stop, first, last in stretches:
        for piece_start in range(start, stop, piece):
            for position in range(piece_start, min(piece_start + piece, stop)):
                here, before = np.uint64(position), np.uint64(position - offset)
                steps, column = _advance(ranks[here], ranks[before], steps_into_run[before], level_count)
                steps_into_run[here] = steps
                cell_of[np.uint64(position - start)] = ranks[here] * width + column
        for voxel in range(first, last):
            cells[cell_of[np.uint32(positions[np.uint64(voxel)] - start)]] += np.uint32(1)


@kernel
def _count_along_rows(ranks: np.ndarray, positions: np.ndarray, tally: np.ndarray) -> None:
    """Here every voxel waits for the one before, so the run stays in a register."""
    level_count, steps = np.uint16(len(tally) - 1), np.uint16(0)
    for position in positions:
        steps, column = _advance(ranks[position], ranks[np.uint32(position - 1)], steps, level_count)
        tally[ranks[position], column] += np.uint32(1)


@kernel
def _advance(
    rank: np.uint16, previous: np.uint16, previous_steps: np.uint16, level_count: np.uint16
) -> tuple[np.uint16, np.uint16]:
    """A voxel's steps into its run, and its column of the tally."""
    # All ones for equal ranks (they fit 14 bits), else none. A comparison would be compiled into a branch.
    if_equal = np.uint16(np.int16((rank ^ previous) - 1) >> 14)
    steps = np.uint16((previous_steps + 1) & if_equal)
    return steps, np.uint16(previous + steps + ((level_count - previous) & if_equal))
