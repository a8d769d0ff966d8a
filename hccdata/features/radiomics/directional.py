"""Counts along one direction of a `Lattice`: the matrices behind GLCM and GLRLM. Row r is the level of rank r + 1."""

import numpy as np

from hccdata.features.radiomics.kernel import kernel


@kernel
def pairs_and_runs(
    ranks: np.ndarray,
    positions: np.ndarray,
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
    steps_into_run = np.zeros(len(ranks), np.uint16)
    first_run_column = np.uint64(level_count)
    for position in positions:
        before = np.uint32(position - offset)
        rank, previous = ranks[position], ranks[before]
        extends = np.uint64(rank == previous)
        steps = (np.uint64(steps_into_run[before]) + np.uint64(1)) * extends
        steps_into_run[position] = steps
        tally[rank, (first_run_column if extends else np.uint64(previous)) + steps] += np.uint32(1)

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
