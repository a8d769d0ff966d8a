"""Cuts an ROI of a slide into the pictures that a network sees."""

from itertools import product

import numpy as np

from hccdata.ingest.slides.quality import is_tissue

LEAST_TISSUE = 0.25


def tiles_of(rgb: np.ndarray, size: int) -> np.ndarray:
    """RGB from 0 to 1. They overlap just enough to cover the ROI; those that are mostly glass are left out."""
    margins = [(0, max(size - side, 0)) for side in rgb.shape[:2]]
    rgb = np.pad(rgb, [*margins, (0, 0)], mode="reflect")
    starts = (np.linspace(0, side - size, -(-side // size)).round().astype(int) for side in rgb.shape[:2])
    tiles = np.array([rgb[top : top + size, left : left + size] for top, left in product(*starts)])
    shares = is_tissue(tiles).mean(axis=(1, 2))
    return tiles[shares >= min(LEAST_TISSUE, shares.max())] / np.float32(255)
