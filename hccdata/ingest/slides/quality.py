"""Judges an ROI by colour and contrast at 1 µm per pixel, which is far cheaper than measuring its nuclei."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hccdata.workspace.slides import Rois

MICRONS_PER_PIXEL = 1.0
LEAST_STAIN_LEVELS = 8
# A nucleus stands out by this share of the slide's darkest spots, and at least by this optical density.
NUCLEUS_SHARE, FAINTEST_NUCLEUS = 0.3, 0.025
VOID_RADIUS_UM = 32


class Quality(NamedTuple):
    tissue_share: float
    sharpness: float
    blood_share: float
    necrosis_share: float
    cells_per_mm2: float

    def fault(self, limits: Rois) -> str | None:
        """Why the ROI is rejected. Each fault also spoils the measures after it, so the first is the cause."""
        faults = {
            "little tissue": self.tissue_share < limits.min_tissue,
            "blood": self.blood_share > limits.max_blood,
            "blur": self.sharpness < limits.min_sharpness,
            "necrosis": self.necrosis_share > limits.max_necrosis,
            "few cells": self.cells_per_mm2 < limits.min_cells_per_mm2,
        }
        return next((reason for reason, is_found in faults.items() if is_found), None)


def is_tissue(rgb: np.ndarray) -> np.ndarray:
    """Both stains absorb green most. Glass, shadows, and black, blue or green ink do not."""
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.int16)
    return red + blue - 2 * green > 2 * LEAST_STAIN_LEVELS


def nucleus_contrast(patches: Iterable[np.ndarray]) -> float:
    """By how much a nucleus stands out on this slide, so that weak haematoxylin is not taken for necrosis."""
    spots = np.concatenate([_spots(_densities(patch)).ravel() for patch in patches])
    return max(NUCLEUS_SHARE * float(np.percentile(spots, 99)), FAINTEST_NUCLEUS)


def quality_of(rgb: np.ndarray, contrast: float) -> Quality:
    stained = is_tissue(rgb)
    # Sinusoids, and the gaps between fibres, belong to the tissue.
    tissue = ndimage.uniform_filter(stained.astype(np.float32), 15) > 0.25
    if not tissue.any():
        return Quality(0, 0, 0, 0, 0)
    red, green, blue = densities = _densities(rgb)
    # Red cells absorb blue nearly as they do green, where eosin lets it through.
    blood = (green - 2.5 * red > 0.5) & (blue > 0.65 * green)
    spots = _spots(densities)
    nuclei = stained & (spots > contrast) & (spots == ndimage.maximum_filter(spots, 7))
    # Necrosis is told by its lack of nuclei, and so dense fibrosis counts too.
    void = ~ndimage.maximum_filter(nuclei, 2 * VOID_RADIUS_UM + 1)
    return Quality(
        float(tissue.mean()),
        _sharpness(green, tissue),
        float(blood[tissue].mean()),
        float(void[tissue].mean()),
        float(nuclei.sum() / (tissue.sum() * MICRONS_PER_PIXEL**2 / 1e6)),
    )


def _sharpness(density: np.ndarray, tissue: np.ndarray) -> float:
    """Fine contrast over coarse contrast, so that pale staining is not taken for blur."""
    fine = ndimage.uniform_filter(density, 3)
    coarse = ndimage.uniform_filter(fine, 7)
    return float(np.abs(density - fine)[tissue].mean() / max(np.abs(fine - coarse)[tissue].mean(), 1e-6))


def _densities(rgb: np.ndarray) -> np.ndarray:
    return np.log(256 / np.arange(1, 257, dtype=np.float32))[np.moveaxis(rgb, -1, 0)]


def _spots(densities: np.ndarray) -> np.ndarray:
    """Highest at the centre of a nucleus. Red is absorbed by haematoxylin, and a little by eosin."""
    haematoxylin = densities[0] - 0.2 * densities[1]
    return ndimage.gaussian_filter(haematoxylin, 2, truncate=2.5) - ndimage.uniform_filter(haematoxylin, 21)
