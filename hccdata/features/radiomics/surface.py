"""A region's marching-cubes surface, summed from a table of the 256 kinds of cube without building a mesh."""

from functools import cache

import numpy as np
from skimage.measure import marching_cubes

from hccdata.kernels.compile import kernel

# pyradiomics triangulates a cube that has this corner inside as it does the cube's inverse.
_INVERTING_CORNER = 1 << 6


def area_and_volume(inside: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """The volume is that of the cones from the corner of the padded box to each triangle."""
    cubes, summed_positions = _census(np.pad(inside, 1).view(np.uint8))
    kinds, corners, normals = _triangles()
    area = cubes[kinds] @ np.linalg.norm(normals * spacing.prod() / spacing, axis=1) / 2
    cones = np.sum(normals * (summed_positions[kinds] + cubes[kinds, None] * corners)) / 6
    return float(area), float(cones * spacing.prod())


def vertices(inside: np.ndarray) -> np.ndarray:
    """In voxels: one lies halfway between each voxel inside and each face neighbour outside."""
    padded, found = np.pad(inside, 1), []
    for axis, half_step in enumerate(np.eye(3) / 2):
        crossings = np.diff(padded, axis=axis)
        found.append(
            np.column_stack(np.unravel_index(np.flatnonzero(crossings), crossings.shape)) + half_step
        )
    return np.concatenate(found)


@cache
def _triangles() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each triangle: its kind of cube, one of its corners, and its outward normal times twice its area."""
    kinds, triangles = [], []
    for kind in range(1, 255):
        if not kind & _INVERTING_CORNER:
            cube = (kind >> np.arange(8) & 1).reshape(2, 2, 2)
            points, faces, _, _ = marching_cubes(cube, 0.5, method="lorensen")
            kinds += [kind] * len(faces) + [255 - kind] * len(faces)
            triangles += [points[faces[:, ::-1]], points[faces]]
    first, second, third = np.concatenate(triangles, dtype=np.float64).swapaxes(0, 1)
    return np.array(kinds), first, np.cross(second - first, third - first)


@kernel
def _census(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each kind of cube on the surface, how many there are and the sum of their positions."""
    cubes, summed_positions = np.zeros(256, np.int64), np.zeros((256, 3), np.int64)
    for plane in range(padded.shape[0] - 1):
        for row in range(padded.shape[1] - 1):
            left = 0
            for column in range(1, padded.shape[2]):
                right = padded[plane, row, column] + 4 * padded[plane, row + 1, column]
                right += 16 * padded[plane + 1, row, column] + 64 * padded[plane + 1, row + 1, column]
                kind, left = left + 2 * right, right
                if 0 < kind < 255:
                    cubes[kind] += 1
                    summed_positions[kind, 0] += plane
                    summed_positions[kind, 1] += row
                    summed_positions[kind, 2] += column - 1
    return cubes, summed_positions
