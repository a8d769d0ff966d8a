"""A CT phantom: a body, a liver and one lesion, whose texture carries the planted signal."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hccdata.imaging.grid import Grid

GRID = Grid((96, 80, 32), (2.0, 2.0, 3.0))
LIVER_LABEL, LESION_LABEL = 1, 2

# Hounsfield units of the liver and of the lesion, which takes up contrast early and washes out.
ENHANCEMENT = {"arterial": (70, 115), "portal": (110, 85), "delayed": (90, 70)}
_AIR, _SOFT_TISSUE, _NOISE = -1000, 35, 8


@dataclass(frozen=True)
class Phantom:
    labels: np.ndarray
    phases: dict[str, np.ndarray]


def phantom(lesion_mm: float, heterogeneity: float, random: np.random.Generator) -> Phantom:
    """`heterogeneity` is in standard deviations of the cohort."""
    liver_centre = np.array([0, -5, -15]) + random.uniform(-4, 4, 3)
    body = _ellipsoid(np.zeros(3), np.array([500, 74, 92]), 0.0, random)
    liver = body & _ellipsoid(liver_centre, np.array([40, 52, 62]) * random.uniform(0.9, 1.05), 0.04, random)
    lesion = liver & _ellipsoid(
        liver_centre + random.uniform(-10, 10, 3), np.full(3, lesion_mm / 2), 0.1, random
    )
    texture = _smooth_noise(1.0, random) * 22 * np.exp(0.35 * heterogeneity)
    phases = {}
    for phase, (of_liver, of_lesion) in ENHANCEMENT.items():
        tissue = np.select([lesion, liver, body], [of_lesion + texture, of_liver, _SOFT_TISSUE], _AIR)
        phases[phase] = (tissue + body * random.normal(0, _NOISE, GRID.shape)).round().astype(np.int16)
    return Phantom(np.select([lesion, liver], [LESION_LABEL, LIVER_LABEL]).astype(np.uint8), phases)


def _ellipsoid(
    centre_mm: np.ndarray, radii_mm: np.ndarray, roughness: float, random: np.random.Generator
) -> np.ndarray:
    axes = zip(np.ogrid[tuple(map(slice, GRID.shape))], GRID.spacing[::-1], centre_mm, radii_mm, strict=True)
    squared = sum(
        (((index - index.mean()) * mm - centre) / radius) ** 2 for index, mm, centre, radius in axes
    )
    return np.sqrt(squared) < 1 + (roughness * _smooth_noise(3.0, random) if roughness else 0)


def _smooth_noise(voxels: float, random: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(
        random.standard_normal(GRID.shape, np.float32), voxels, mode="wrap", truncate=3
    )
    return noise / noise.std()
