"""A phantom on CT and MRI: a body, a liver and one lesion, whose texture and border carry the planted signals."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from hccdata.imaging.grid import Grid

GRID = Grid((96, 80, 32), (2.0, 2.0, 3.0))
LIVER_LABEL, LESION_LABEL = 1, 2

# Air, soft tissue, liver and lesion, which takes up contrast early and washes out. CT is in Hounsfield units.
INTENSITIES = {
    ("CT", "arterial"): (-1000, 35, 70, 140),
    ("CT", "portal"): (-1000, 35, 125, 70),
    ("CT", "delayed"): (-1000, 35, 105, 60),
    ("MR", "t2"): (0, 120, 100, 190),
    ("MR", "t1"): (0, 140, 200, 150),
    ("MR", "arterial"): (0, 150, 220, 320),
    ("MR", "portal"): (0, 160, 320, 250),
    ("MR", "delayed"): (0, 155, 290, 220),
    ("MR", "hepatobiliary"): (0, 150, 380, 190),
}
_NOISE = 8
_TYPICAL_BLUR_MM = 1.4


@dataclass(frozen=True)
class Phantom:
    labels: np.ndarray
    second_reading: np.ndarray
    """The lesion as a second, simulated reader would draw it."""
    scans: dict[tuple[str, str], np.ndarray]


def phantom(
    lesion_mm: float, heterogeneity: float, random: np.random.Generator, border: float = 0.0
) -> Phantom:
    """`heterogeneity` coarsens the texture and `border` blurs the edge on CT, in standard deviations of the cohort."""
    liver_centre = np.array([0, -5, -15]) + random.uniform(-4, 4, 3)
    body = _radius(np.zeros(3), np.array([500, 74, 92]), 0.0, random) < 1
    liver = body & (
        _radius(liver_centre, np.array([40, 52, 62]) * random.uniform(0.9, 1.05), 0.04, random) < 1
    )
    centre, radii = liver_centre + random.uniform(-10, 10, 3), np.full(3, lesion_mm / 2)
    depth_mm = (1 - _radius(centre, radii, 0.06, random)) * lesion_mm / 2
    lesion = liver & (depth_mm > 0)
    second_reading = ndimage.gaussian_filter(lesion.astype(np.float32), 0.8) > random.uniform(0.4, 0.6)
    unevenness = 22 * np.exp(0.35 * heterogeneity)
    blur_mm = _TYPICAL_BLUR_MM * np.exp(0.5 * border + 0.15 * _smooth_noise(3.0, random))
    # Each voxel's share of the lesion, and its texture. On CT that is finer and fades, so as not to hide the border.
    looks = {
        "CT": (special.ndtr(depth_mm / blur_mm), special.ndtr(depth_mm - 2) * _smooth_noise(0.4, random)),
        "MR": (lesion, lesion * _smooth_noise(1.0, random)),
    }
    scans = {}
    for (modality, phase), (air, soft_tissue, of_liver, of_lesion) in INTENSITIES.items():
        share, texture = looks[modality]
        in_liver = of_liver + share * (of_lesion - of_liver) + texture * unevenness
        tissue = np.select([liver, body], [in_liver, soft_tissue], air)
        gain = random.uniform(0.7, 1.4) if modality == "MR" else 1
        noisy = tissue + body * random.standard_normal(GRID.shape, np.float32) * _NOISE
        scans[modality, phase] = (gain * noisy).round().astype(np.int16)
    labels = np.select([lesion, liver], [LESION_LABEL, LIVER_LABEL]).astype(np.uint8)
    return Phantom(
        labels, np.where(second_reading, LESION_LABEL, liver * LIVER_LABEL).astype(np.uint8), scans
    )


def _radius(
    centre_mm: np.ndarray, radii_mm: np.ndarray, roughness: float, random: np.random.Generator
) -> np.ndarray:
    """Below 1 inside a rough ellipsoid."""
    axes = zip(np.ogrid[tuple(map(slice, GRID.shape))], GRID.spacing[::-1], centre_mm, radii_mm, strict=True)
    squared = sum(
        (((index - index.mean()) * mm - centre) / radius) ** 2 for index, mm, centre, radius in axes
    )
    return np.sqrt(squared) - (roughness * _smooth_noise(3.0, random) if roughness else 0)


def _smooth_noise(voxels: float, random: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(
        random.standard_normal(GRID.shape, np.float32), voxels, mode="wrap", truncate=3
    )
    return noise / noise.std()
