"""The size and form of a region, from its marching-cubes surface and its principal axes."""

import numpy as np

from hccdata.features.radiomics import surface
from hccdata.features.radiomics.kernel import kernel
from hccdata.imaging.mask import Mask


def features(region: Mask) -> dict[str, float]:
    spacing = np.array(region.grid.spacing[::-1])
    area, volume = surface.area_and_volume(region.inside, spacing)
    points = surface.vertices(region.inside) * spacing
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    least, minor, major = axis_lengths(region)
    in_slice, in_column, in_row = (diameter_within_planes(points, axis) for axis in range(3))
    return {
        "MeshVolume": volume,
        "VoxelVolume": region.voxels * region.grid.voxel_mm3,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume,
        "Sphericity": sphericity,
        "Compactness1": volume / (np.pi * area**3) ** 0.5,
        "Compactness2": sphericity**3,
        "SphericalDisproportion": 1 / sphericity,
        "Maximum3DDiameter": _diameter(points, max(in_slice, in_column, in_row)),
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


def diameter_within_planes(points: np.ndarray, axis: int) -> float:
    """The greatest distance between points that agree along `axis`."""
    return _diameter_within_planes(points[np.argsort(points[:, axis])], axis)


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
def _diameter_within_planes(points: np.ndarray, axis: int) -> float:
    longest, start = 0.0, 0
    for stop in range(1, len(points) + 1):
        if stop == len(points) or points[stop, axis] != points[start, axis]:
            longest, start = _diameter(points[start:stop], longest), stop
    return longest


@kernel
def _diameter(points: np.ndarray, longest: float) -> float:
    """The greatest distance between two points, if it exceeds `longest`.

    Two points are no further apart than the sum of their distances from the centre, so taking them from
    the outside in ends the search early, and the answer is still exact.
    """
    radii = np.zeros(len(points))
    for axis in range(3):
        radii += (points[:, axis] - (points[:, axis].min() + points[:, axis].max()) / 2) ** 2
    radii = np.sqrt(radii)
    candidates = np.flatnonzero(radii + radii.max() > longest)
    outside_in = candidates[np.argsort(-radii[candidates])]
    for rank, first in enumerate(outside_in):
        for second in outside_in[rank + 1 :]:
            if radii[first] + radii[second] <= longest:
                break
            squared = 0.0
            for axis in range(3):
                squared += (points[first, axis] - points[second, axis]) ** 2
            if squared > longest * longest:
                longest = np.sqrt(squared)
    return longest
