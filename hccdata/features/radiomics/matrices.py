"""Counts of how grey levels lie next to each other, over a `Lattice`. Row r is the level of rank r + 1."""

import numpy as np

from hccdata.features.radiomics.kernel import kernel


@kernel
def pairs_and_runs(
    ranks: np.ndarray, positions: np.ndarray, offset: np.uint32, level_count: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric co-occurrence matrix and the run-length matrix along one direction.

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

    pairs = np.empty((level_count, level_count), np.uint32)
    runs = np.empty((level_count, longest), np.uint32)
    for row in range(level_count):
        for column in range(level_count):
            pairs[row, column] = tally[row + 1, column + 1] + tally[column + 1, row + 1]
        at_least = tally[row + 1, level_count + 1 :]
        pairs[row, row] = 2 * at_least.sum()
        runs[row, 0] = tally[row + 1, : level_count + 1].sum() - at_least[0]
        for length in range(1, longest):
            runs[row, length] = at_least[length - 1] - at_least[length]
    return pairs, runs


@kernel
def equal_neighbours(ranks: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Per voxel: bit d says that the voxel before it in direction d is equal, bit 13 + d the one after."""
    equal = np.zeros(len(ranks), np.uint32)
    reach = int(offsets.max())
    stop = len(ranks) - reach
    centre, bits = ranks[reach:stop], equal[reach:stop]
    # Sweeping the whole box vectorises, which beats visiting only the region's voxels.
    for direction in range(len(offsets)):
        before, after = ranks[reach - int(offsets[direction]) :], ranks[reach + int(offsets[direction]) :]
        before_bit, after_bit = np.uint32(1 << direction), np.uint32(1 << (direction + 13))
        for voxel in range(len(centre)):
            bits[voxel] |= np.uint32(
                before_bit * (centre[voxel] == before[voxel]) | after_bit * (centre[voxel] == after[voxel])
            )
    return equal


@kernel
def dependences(ranks: np.ndarray, positions: np.ndarray, equal: np.ndarray, level_count: int) -> np.ndarray:
    """Voxels by level and by the number of neighbours at the same level."""
    counts = np.zeros((level_count + 1, 27), np.uint32)
    for position in positions:
        counts[ranks[position], _set_bits(np.uint64(equal[position]))] += np.uint32(1)
    return counts[1:]


@kernel
def _set_bits(bits: np.uint64) -> np.uint64:
    # The compiler knows this loop, and emits one instruction for it.
    count = np.uint64(0)
    while bits:
        bits &= bits - np.uint64(1)
        count += np.uint64(1)
    return count


@kernel
def size_zones(
    ranks: np.ndarray, positions: np.ndarray, offsets: np.ndarray, equal: np.ndarray, level_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Connected zones by level and size, and the size of each column: only sizes that occur have one."""
    parent = _join_zones(positions, offsets, equal)
    # Parents come before their children, so one backward pass carries every size to its root.
    sizes = np.zeros(len(ranks), np.uint32)
    roots = np.empty(len(positions), np.uint32)
    zone_count = 0
    for position in positions[::-1]:
        size = sizes[position] + np.uint32(1)
        sizes[position] = 0
        sizes[parent[position]] += size
        roots[zone_count] = position
        zone_count += parent[position] == position

    column_of_size = np.zeros(len(positions) + 1, np.uint32)
    for root in roots[:zone_count]:
        column_of_size[sizes[root]] = 1
    occurring = np.flatnonzero(column_of_size)
    for column in range(len(occurring)):
        column_of_size[occurring[column]] = column
    counts = np.zeros((level_count + 1, len(occurring)), np.uint32)
    for root in roots[:zone_count]:
        counts[ranks[root], column_of_size[sizes[root]]] += np.uint32(1)
    return counts[1:], occurring


@kernel
def _join_zones(positions: np.ndarray, offsets: np.ndarray, equal: np.ndarray) -> np.ndarray:
    """A union-find forest in which each zone is a tree, rooted at its first voxel."""
    parent = np.empty(len(equal), np.uint32)
    for position in positions:
        root = position
        pending = np.uint64(equal[position]) & np.uint64(0x1FFF)
        parent[position] = position
        while pending:
            direction = _set_bits(~pending & (pending - np.uint64(1)))
            pending &= ~_TOUCHING[direction]
            other = np.uint32(position - offsets[direction])
            while parent[other] != other:
                parent[other] = parent[parent[other]]
                other = parent[other]
            parent[max(root, other)] = min(root, other)
            root = min(root, other)
        parent[position] = root
    return parent


def _touching() -> np.ndarray:
    """For each earlier neighbour, the bits of those that touch it: if equal, they share its zone already."""
    steps = np.argwhere(np.ones((3, 3, 3)))[14:]
    touches = np.abs(steps[:, None] - steps[None]).max(axis=2) <= 1
    return (touches @ (1 << np.arange(13))).astype(np.uint64)


_TOUCHING = _touching()


@kernel
def tone_differences(
    ranks: np.ndarray, levels: np.ndarray, positions: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Per level, the summed distance between its voxels and the mean level of their neighbours."""
    reach = int(offsets.max())
    stop = len(ranks) - reach
    # The low 24 bits sum the neighbours' levels, and the high bits count those inside the region.
    packed = np.zeros(len(ranks), np.uint32)
    for position in positions:
        packed[position] = levels[ranks[position] - 1] + (1 << 24)
    around = np.zeros(len(ranks), np.uint32)
    totals = around[reach:stop]
    for offset in offsets:
        before, after = packed[reach - int(offset) :], packed[reach + int(offset) :]
        for voxel in range(len(totals)):
            totals[voxel] += before[voxel] + after[voxel]
    differences = np.zeros(len(levels) + 1)
    for position in positions:
        neighbours, total = divmod(np.int64(around[position]), 1 << 24)
        if neighbours:
            differences[ranks[position]] += abs(levels[ranks[position] - 1] - total / neighbours)
    return differences[1:]
