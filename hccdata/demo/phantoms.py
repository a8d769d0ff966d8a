"""A phantom on CT and MRI: a body, a liver and one lesion, whose texture carries the planted signal."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hccdata.imaging.grid import Grid

GRID = Grid((96, 80, 32), (2.0, 2.0, 3.0))
LIVER_LABEL, LESION_LABEL = 1, 2

# Air, soft tissue, liver and lesion, which takes up contrast early and washes out. CT is in Hounsfield units.
INTENSITIES = {
    ("CT", "arterial"): (-1000, 35, 70, 115),
    ("CT", "portal"): (-1000, 35, 110, 85),
    ("CT", "delayed"): (-1000, 35, 90, 70),
    ("MR", "t2"): (0, 120, 100, 190),
    ("MR", "t1"): (0, 140, 200, 150),
    ("MR", "arterial"): (0, 150, 220, 320),
    ("MR", "portal"): (0, 160, 320, 250),
    ("MR", "hepatobiliary"): (0, 150, 380, 190),
}
_NOISE = 8


@dataclass(frozen=True)
class Phantom:
    labels: np.ndarray
    second_reading: np.ndarray
    """The lesion as a second, simulated reader would draw it."""
    scans: dict[tuple[str, str], np.ndarray]


def phantom(lesion_mm: float, heterogeneity: float, random: np.random.Generator) -> Phantom:
    """`heterogeneity` is in standard deviations of the cohort."""
    liver_centre = np.array([0, -5, -15]) + random.uniform(-4, 4, 3)
    body = _ellipsoid(np.zeros(3), np.array([500, 74, 92]), 0.0, random)
    liver = body & _ellipsoid(liver_centre, np.array([40, 52, 62]) * random.uniform(0.9, 1.05), 0.04, random)
    centre, radii = liver_centre + random.uniform(-10, 10, 3), np.full(3, lesion_mm / 2)
    lesion = liver & _ellipsoid(centre, radii, 0.1, random)
    second_reading = ndimage.gaussian_filter(lesion.astype(np.float32), 0.8) > random.uniform(0.4, 0.6)
    texture = _smooth_noise(1.0, random) * 22 * np.exp(0.35 * heterogeneity)
    scans = {}
    for (modality, phase), (air, soft_tissue, of_liver, of_lesion) in INTENSITIES.items():
        tissue = np.select([lesion, liver, body], [of_lesion + texture, of_liver, soft_tissue], air)
        gain = random.uniform(0.7, 1.4) if modality == "MR" else 1
        noisy = tissue + body * random.standard_normal(GRID.shape, np.float32) * _NOISE
        scans[modality, phase] = (gain * noisy).round().astype(np.int16)
    labels = np.select([lesion, liver], [LESION_LABEL, LIVER_LABEL]).astype(np.uint8)
    return Phantom(
        labels, np.where(second_reading, LESION_LABEL, liver * LIVER_LABEL).astype(np.uint8), scans
    )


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
