"""A slide's own haematoxylin and eosin, after Macenko's method, and how much of each a pixel holds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hccdata.kernels.compile import kernel

SAMPLE_PIXELS = 30_000
FEWEST_STAINED_PIXELS = 200
GLASS_DENSITY = 0.15
DARKEST_GLASS = 215
# Darker than this is ink, a fold or the void around a scan, whose logarithm is only noise.
BLACK = 8
# Ruifrok and Johnston's colours stand in where a sample does not show two stains.
USUAL_COLOURS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
FAINTEST_STAIN = 0.2

Triple = tuple[float, float, float]


class Stains(NamedTuple):
    """Each stain is the optical density in red, green and blue of the slide's 99th percentile of that stain."""

    white: Triple
    haematoxylin: Triple
    eosin: Triple

    @classmethod
    def estimate(cls, pixels: np.ndarray) -> Stains:
        """From any sample of a slide's RGB pixels, of shape (..., 3). Glass does no harm."""
        pixels = pixels.reshape(-1, 3)
        if len(pixels) > SAMPLE_PIXELS:
            pixels = pixels[np.random.default_rng(0).integers(len(pixels), size=SAMPLE_PIXELS)]
        white = _white(pixels)
        density = _density(pixels[pixels.min(axis=1) > BLACK], white)
        stained = density[density.mean(axis=1) > GLASS_DENSITY]
        stains = USUAL_COLOURS
        if len(stained) >= FEWEST_STAINED_PIXELS:
            own = _at_strength(_colours(stained), stained)
            stains = own if _are_distinct(own) else _at_strength(USUAL_COLOURS, stained)
        return cls(*map(tuple, np.vstack([white, stains]).tolist()))

    def amount(self, rgb: np.ndarray, haematoxylin: float = 0, eosin: float = 0) -> np.ndarray:
        """Per pixel, a weighted sum of the two stains. Each is 0 on glass and 1 at the slide's 99th percentile."""
        weights = np.linalg.pinv([self.haematoxylin, self.eosin]) @ (haematoxylin, eosin)
        by_level = _density(np.arange(256)[:, None], np.array(self.white)) * weights
        amounts = np.empty(rgb.shape[:2], np.float32)
        _look_up(np.require(rgb, requirements=["C", "W"]), by_level.astype(np.float32), amounts)
        return amounts


def _density(levels: np.ndarray, white: np.ndarray) -> np.ndarray:
    return np.log(white / np.maximum(levels, BLACK))


def _white(pixels: np.ndarray) -> np.ndarray:
    """The colour of glass. Pure white is left out, as it is what readers put where nothing was scanned."""
    darkest = pixels.min(axis=1)
    is_bright = (darkest >= DARKEST_GLASS) & (darkest < 255)
    return np.percentile(pixels[is_bright], 90, axis=0) if is_bright.any() else np.full(3, 255.0)


def _colours(density: np.ndarray) -> np.ndarray:
    """Mixtures of two stains fill a wedge of a plane. Its two edges are the stains, as unit vectors."""
    plane = np.linalg.eigh(density.T @ density)[1][:, :0:-1]
    plane *= np.sign(plane[:, 0].sum())
    along, across = (density @ plane).T
    angles = np.percentile(np.arctan2(across, along), (1, 99))
    edges = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T
    # Eosin lets red through.
    return edges[np.argsort(-edges[:, 0])]


def _at_strength(colours: np.ndarray, density: np.ndarray) -> np.ndarray:
    strengths = np.percentile(density @ np.linalg.pinv(colours), 99, axis=0)
    return colours * np.maximum(strengths, FAINTEST_STAIN)[:, None]


def _are_distinct(stains: np.ndarray) -> bool:
    """Whether haematoxylin has a colour that eosin lacks. In a wedge of mere noise, noise would look like nuclei."""
    return bool(np.linalg.norm(np.cross(*stains)) > FAINTEST_STAIN * np.linalg.norm(stains[1]))


@kernel
def _look_up(rgb: np.ndarray, by_level: np.ndarray, amounts: np.ndarray) -> None:
    for row in range(rgb.shape[0]):
        for column in range(rgb.shape[1]):
            red, green, blue = rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2]
            amounts[row, column] = by_level[red, 0] + by_level[green, 1] + by_level[blue, 2]
