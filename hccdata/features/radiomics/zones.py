"""Connected zones of one grey level on a `Lattice`: the matrix behind GLSZM."""

import numpy as np

from hccdata.features.radiomics.kernel import kernel


@kernel
def size_zones(
    ranks: np.ndarray,
    positions: np.ndarray,
    stretches: np.ndarray,
    offsets: np.ndarray,
    touching: np.ndarray,
    level_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Connected zones by level and size, and the size of each column: only sizes that occur have one."""
    parent = _join_zones(positions, offsets, touching, _equal_neighbours(ranks, stretches, offsets))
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
def _join_zones(
    positions: np.ndarray, offsets: np.ndarray, touching: np.ndarray, equal: np.ndarray
) -> np.ndarray:
    """A union-find forest in which each zone is a tree, rooted at its first voxel."""
    parent = np.empty(len(equal), np.uint32)
    for position in positions:
        root = position
        pending = np.uint64(equal[position])
        parent[position] = position
        while pending:
            direction = _set_bits(~pending & (pending - np.uint64(1)))
            # Equal neighbours that touch each other share a zone already.
            pending &= ~touching[direction]
            other = np.uint32(position - offsets[direction])
            while parent[other] != other:
                parent[other] = parent[parent[other]]
                other = parent[other]
            parent[max(root, other)] = min(root, other)
            root = min(root, other)
        parent[position] = root
    return parent


@kernel
def _equal_neighbours(ranks: np.ndarray, stretches: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Over the lattice: bit d says that the voxel before this one in direction d has the same level."""
    equal = np.empty(len(ranks), np.uint16)
    for start, stop in stretches:
        centre, bits = ranks[start:stop], equal[start:stop]
        bits[:] = 0
        for direction, offset in enumerate(offsets):
            before, bit = ranks[start - offset :], np.uint16(1 << direction)
            for voxel in range(len(bits)):
                bits[voxel] |= bit if centre[voxel] == before[voxel] else np.uint16(0)
    return equal


@kernel
def _set_bits(bits: np.uint64) -> np.uint64:
    # The compiler knows this loop, and emits one instruction for it.
    count = np.uint64(0)
    while bits:
        bits &= bits - np.uint64(1)
        count += np.uint64(1)
    return count
