"""Lesions whose edge has a known blur that varies around them, and what a zone of transition makes of it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

FIELD_MM = 100
SECTORS = 36
BLUR_MM = (0.5, 3.0)


@dataclass(frozen=True)
class EdgePhantom:
    """One slice. Arrays have a value per pixel."""

    volume: Volume
    outside_mm: np.ndarray
    """The distance from the true border along the radius, negative inside."""
    blur_mm: np.ndarray

    def drawn(self, grown_mm: float = 0, moved_mm: tuple[float, float] = (0, 0)) -> Mask:
        grid = self.volume.grid
        moved = ndimage.shift(
            self.outside_mm, np.divide(moved_mm, grid.spacing[1::-1]), order=1, mode="nearest"
        )
        return Mask.of(moved[None] <= grown_mm, grid)

    def width_correlation(self, zone: Mask) -> float:
        """Between the true blur and the zone's radial width, over spokes around the lesion."""
        spacing, inside = np.array(self.volume.grid.spacing[1::-1]), zone.to_array()[0].astype(float)
        turns, radii = np.linspace(0, 2 * np.pi, SECTORS, endpoint=False), np.arange(0, FIELD_MM / 2, 0.1)
        spokes = np.array([np.sin(turns), np.cos(turns)])[..., None] * radii
        pixels = (spokes + FIELD_MM / 2) / spacing[:, None, None]
        width = ndimage.map_coordinates(inside, pixels, order=1).sum(axis=1)
        blur = ndimage.map_coordinates(self.blur_mm, pixels[..., len(radii) // 2], order=1)
        return float(np.corrcoef(width, blur)[0, 1])


def edge_phantom(
    seed: int,
    contrast: float = 40,
    noise: float = 10,
    spacing: tuple[float, float] | None = None,
    radius_mm: float | None = None,
) -> EdgePhantom:
    """A lobed lesion of 20 to 30 mm, darker or brighter than liver, under noise that is correlated as CT's is."""
    random = np.random.default_rng(seed)
    steps = spacing or (random.uniform(0.6, 0.9),) * 2
    y, x = np.meshgrid(*(np.arange(0, FIELD_MM, step) - FIELD_MM / 2 for step in steps), indexing="ij")
    angle = np.arctan2(y, x)

    def wave(lobes: int) -> np.ndarray:
        return np.cos(lobes * angle + random.uniform(0, 2 * np.pi))

    radius = (radius_mm or random.uniform(10, 15)) * (1 + 0.12 * wave(2) + 0.06 * wave(3) + 0.03 * wave(5))
    outside_mm = np.hypot(y, x) - radius
    blur_mm = np.interp(wave(int(random.integers(1, 4))), (-1, 1), BLUR_MM)
    grain = ndimage.gaussian_filter(random.standard_normal(y.shape), 0.5)
    plane = (
        100
        + random.choice([-1, 1]) * contrast * special.ndtr(-outside_mm / blur_mm)
        + noise * grain / grain.std()
    )
    grid = Grid((*y.shape[::-1], 1), (*steps[::-1], 2.5))
    return EdgePhantom(Volume(plane[None].round().astype(np.int16), grid), outside_mm, blur_mm)


def dice(one: Mask, other: Mask) -> float:
    return 2 * (one.to_array() & other.to_array()).sum() / (one.voxels + other.voxels)
