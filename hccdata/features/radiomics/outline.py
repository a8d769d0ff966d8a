"""The size and form of a region on one slice, from its marching-squares outline."""

import numpy as np

from hccdata.features.radiomics import shape, surface
from hccdata.imaging.mask import Mask


def features(region: Mask, flat_axis: int) -> dict[str, float]:
    spacing = np.array(region.grid.spacing[::-1])
    height, width = np.delete(spacing, flat_axis).tolist()
    pixels = np.pad(region.inside.squeeze(flat_axis), 1).view(np.uint8)
    squares = pixels[:-1, :-1] + 2 * pixels[:-1, 1:] + 4 * pixels[1:, :-1] + 8 * pixels[1:, 1:]
    count = np.bincount(squares.ravel(), minlength=16)
    # Pixels that meet only at a corner are kept apart, so such a square has two convex corners.
    convex, concave = count[[1, 2, 4, 8]].sum() + 2 * count[[6, 9]].sum(), count[[7, 11, 13, 14]].sum()
    across, down = count[[3, 12]].sum(), count[[5, 10]].sum()
    perimeter = float((convex + concave) * np.hypot(height, width) / 2 + across * width + down * height)
    area = float(region.voxels + (concave - convex) / 8) * height * width
    sphericity = 2 * (np.pi * area) ** 0.5 / perimeter
    _, minor, major = shape.axis_lengths(region)
    points = surface.vertices(region.inside)
    return {
        "MeshSurface": area,
        "PixelSurface": region.voxels * height * width,
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / area,
        "Sphericity": sphericity,
        "SphericalDisproportion": 1 / sphericity,
        "MaximumDiameter": shape.diameter(points * spacing, flat_axis),
        "MajorAxisLength": major,
        "MinorAxisLength": minor,
        "Elongation": minor / major,
    }
