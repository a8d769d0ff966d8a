"""Connected zones of one grey level on a `Lattice`: the matrix behind GLSZM."""

from functools import cache

import numpy as np

from hccdata.features.radiomics.lattice import Lattice
from hccdata.kernels.compile import kernel


def size_zones(ranks: np.ndarray, lattice: Lattice, level_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Zones by level and size, and the size of each column: only sizes that occur have one.

    Texture is unpredictable, so branches cost more than arithmetic here. Voxels are first gathered into patches
    without a branch, and only where two patches meet does a union-find run.
    """
    offsets, leaders = lattice.unit_offsets, _leaders(tuple(map(tuple, lattice.unit_steps.tolist())))
    equal = _equal_neighbours(ranks, lattice.stretches, offsets)
    patch_of, seeds, sizes, meetings = _patches(lattice.positions, offsets, leaders, equal)
    parent = _joined(patch_of, len(seeds), meetings, offsets, equal)
    return _by_level_and_size(ranks[seeds], sizes, parent, level_count)


@cache
def _leaders(steps: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """For each set of equal neighbours, as bits, one of each cluster: those that touch share a zone already."""
    sets, bits = np.arange(1 << len(steps), dtype=np.uint16), 1 << np.arange(len(steps), dtype=np.uint16)
    touching = np.zeros_like(sets)
    for bit, step in zip(bits, steps, strict=True):
        touching[sets & bit > 0] |= bits[np.abs(np.subtract(steps, step)).max(axis=1) <= 1].sum(
            dtype=np.uint16
        )
    leaders, left = np.zeros_like(sets), sets.copy()
    while left.any():
        cluster = left & -left
        leaders |= cluster
        for _ in steps:
            cluster = touching[cluster] & left
        left &= ~cluster
    return leaders


@kernel
def _patches(
    positions: np.ndarray, offsets: np.ndarray, leaders: np.ndarray, equal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel joins the patch of one equal neighbour, or seeds its own.

    Returns every voxel's patch, the patches' seeds and sizes, and the voxels that have further neighbours to
    join, whose bits are left in `equal`.
    """
    patch_of = np.empty(len(equal), np.uint32)
    seeds, meetings = np.empty(len(positions), np.uint32), np.empty(len(positions), np.uint32)
    # A voxel without an equal neighbour looks at itself, through a last offset of 0.
    reaches, itself = np.zeros(len(offsets) + 1, np.uint32), np.uint64(1 << len(offsets))
    for direction, offset in enumerate(offsets):
        reaches[direction] = offset
    patch_count = meeting_count = np.uint64(0)
    for position in positions:
        pending = np.uint64(leaders[equal[position]])
        patch_of[position], seeds[patch_count] = patch_count, position
        patch_of[position] = patch_of[np.uint32(position - reaches[_lowest_bit(pending | itself)])]
        patch_count += np.uint64(pending == 0)
        pending &= pending - np.uint64(1)
        equal[position], meetings[meeting_count] = pending, position
        meeting_count += np.uint64(pending != 0)
    sizes = np.zeros(patch_count, np.uint32)
    for position in positions:
        sizes[patch_of[position]] += np.uint32(1)
    return patch_of, seeds[:patch_count], sizes, meetings[:meeting_count]


@kernel
def _joined(
    patch_of: np.ndarray, patch_count: int, meetings: np.ndarray, offsets: np.ndarray, equal: np.ndarray
) -> np.ndarray:
    """A union-find forest of patches in which each zone is a tree, and parents come before their children."""
    parent = np.empty(patch_count, np.uint32)
    for patch in range(patch_count):
        parent[patch] = patch
    while len(meetings):
        unfinished = np.uint64(0)
        for position in meetings:
            pending = np.uint64(equal[position])
            one = parent[patch_of[position]]
            other = parent[patch_of[np.uint32(position - offsets[_lowest_bit(pending)])]]
            # Rem's algorithm: the two paths are spliced as they are climbed.
            while parent[one] != parent[other]:
                above_one, above_other = parent[one], parent[other]
                parent[one if above_one > above_other else other] = min(above_one, above_other)
                one, other = above_one, above_other
            pending &= pending - np.uint64(1)
            equal[position], meetings[unfinished] = pending, position
            unfinished += np.uint64(pending != 0)
        meetings = meetings[:unfinished]
    return parent


@kernel
def _by_level_and_size(
    ranks: np.ndarray, sizes: np.ndarray, parent: np.ndarray, level_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """From each patch's rank, size and parent."""
    for patch in range(len(parent) - 1, -1, -1):
        size = sizes[patch]
        sizes[patch] = 0
        sizes[parent[patch]] += size
    # Column 0 takes the patches that have handed their size on.
    column_of_size = np.zeros(sizes.max() + 1, np.uint32)
    for size in sizes:
        column_of_size[size] = 1
    column_of_size[0] = 0
    occurring = np.flatnonzero(column_of_size)
    for column, size in enumerate(occurring):
        column_of_size[size] = column + 1
    counts = np.zeros((level_count + 1, len(occurring) + 1), np.uint32)
    for patch, size in enumerate(sizes):
        counts[ranks[patch], column_of_size[size]] += np.uint32(1)
    return counts[1:, 1:].copy(), occurring


@kernel
def _equal_neighbours(ranks: np.ndarray, stretches: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Over the lattice: bit d says that the voxel before this one in direction d has the same level."""
    equal = np.empty(len(ranks), np.uint16)
    for start, stop, _, _ in stretches:
        centre, bits = ranks[start:stop], equal[start:stop]
        bits[:] = 0
        for direction, offset in enumerate(offsets):
            before, bit = ranks[start - offset :], np.uint16(1 << direction)
            for voxel in range(len(bits)):
                bits[voxel] |= bit if centre[voxel] == before[voxel] else np.uint16(0)
    return equal


@kernel
def _lowest_bit(bits: np.uint64) -> np.uint64:
    # The compiler knows this loop for a count of set bits, and emits one instruction for it.
    below, count = ~bits & (bits - np.uint64(1)), np.uint64(0)
    while below:
        below &= below - np.uint64(1)
        count += np.uint64(1)
    return count
