"""The size and form of a region, from its marching-cubes surface and its principal axes."""

import numpy as np

from hccdata.features.radiomics import surface
from hccdata.imaging.mask import Mask
from hccdata.kernels.compile import kernel


def features(region: Mask) -> dict[str, float]:
    spacing = np.array(region.grid.spacing[::-1])
    area, volume = surface.area_and_volume(region.inside, spacing)
    points = surface.vertices(region.inside) * spacing
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    least, minor, major = axis_lengths(region)
    in_slice, in_column, in_row = (diameter(points, axis) for axis in range(3))
    return {
        "MeshVolume": volume,
        "VoxelVolume": region.voxels * region.grid.voxel_mm3,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume if volume else np.nan,
        "Sphericity": sphericity,
        "Compactness1": volume / (np.pi * area**3) ** 0.5,
        "Compactness2": sphericity**3,
        "SphericalDisproportion": 1 / sphericity if volume else np.nan,
        "Maximum3DDiameter": diameter(points),
        "Maximum2DDiameterSlice": in_slice,
        "Maximum2DDiameterColumn": in_column,
        "Maximum2DDiameterRow": in_row,
        "MajorAxisLength": major,
        "MinorAxisLength": minor,
        "LeastAxisLength": least,
        "Elongation": minor / major,
        "Flatness": least / major,
    }


def axis_lengths(region: Mask) -> list[float]:
    """Four standard deviations along each principal axis, shortest first."""
    spacing = region.grid.spacing[::-1]
    variances = np.linalg.eigvalsh(_index_covariance(region.inside) * np.outer(spacing, spacing))
    return (4 * np.sqrt(np.maximum(variances, 0))).tolist()


def diameter(points: np.ndarray, fixed_axis: int | None = None) -> float:
    """The greatest distance between two points: any two, or two that agree along `fixed_axis`.

    Two points are no further apart than the sum of their distances from the centre, so taking them from
    the outside in ends the search early, and the answer is still exact.
    """
    by_axis = points.T.copy()
    planes = np.zeros(len(points)) if fixed_axis is None else by_axis[fixed_axis]
    free = by_axis[[axis != fixed_axis for axis in range(3)]]
    centre = (free.min(axis=1) + free.max(axis=1)) / 2
    radii = np.linalg.norm(free - centre[:, None], axis=0)
    # A first guess, from the outermost point, spares sorting most of the others.
    outermost = radii.argmax()
    guess = np.linalg.norm(free - free[:, [outermost]], axis=0)[planes == planes[outermost]].max()
    candidates = np.flatnonzero(radii + radii[outermost] > guess)
    order = candidates[np.lexsort((-radii[candidates], planes[candidates]))]
    return _longest(points[order], planes[order], radii[order], guess)


def _index_covariance(inside: np.ndarray) -> np.ndarray:
    """Of the voxels' indices. Each entry needs only a projection of the mask, not a list of its voxels."""
    covariance = np.empty((3, 3))
    for summed, (first, second) in enumerate([(1, 2), (0, 2), (0, 1)]):
        weights = inside.sum(axis=summed, dtype=np.int32) / np.count_nonzero(inside)
        centred = []
        for axis, marginal in ((first, weights.sum(axis=1)), (second, weights.sum(axis=0))):
            indices = np.arange(len(marginal))
            centred.append(indices - indices @ marginal)
            covariance[axis, axis] = centred[-1] ** 2 @ marginal
        covariance[first, second] = covariance[second, first] = centred[0] @ weights @ centred[1]
    return covariance


@kernel
def _longest(points: np.ndarray, planes: np.ndarray, radii: np.ndarray, longest: float) -> float:
    for first in range(len(points)):
        for second in range(first + 1, len(points)):
            if planes[first] != planes[second] or radii[first] + radii[second] <= longest:
                break
            squared = 0.0
            for axis in range(3):
                squared += (points[first, axis] - points[second, axis]) ** 2
            if squared > longest * longest:
                longest = np.sqrt(squared)
    return longest
