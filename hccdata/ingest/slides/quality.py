"""Judges an ROI by colour and contrast at 1 µm per pixel, which is far cheaper than measuring its nuclei."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hccdata.workspace.slides import Rois

MICRONS_PER_PIXEL = 1.0
LEAST_STAIN_LEVELS = 8
NUCLEUS_CONTRAST = 0.09
"""By how much optical density a nucleus stands out in haematoxylin, once smoothed."""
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


def quality_of(rgb: np.ndarray) -> Quality:
    stained = is_tissue(rgb)
    # Sinusoids, and the gaps between fibres, belong to the tissue.
    tissue = ndimage.uniform_filter(stained.astype(np.float32), 15) > 0.25
    if not tissue.any():
        return Quality(0, 0, 0, 0, 0)
    red, green, blue = np.log(256 / np.arange(1, 257, dtype=np.float32))[np.moveaxis(rgb, -1, 0)]
    # Red cells absorb blue nearly as they do green, where eosin lets it through.
    blood = (green - 2.5 * red > 0.5) & (blue > 0.65 * green)
    # Red is absorbed by haematoxylin, and a little by eosin.
    nuclei = _nuclei(red - 0.2 * green) & stained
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


def _nuclei(density: np.ndarray) -> np.ndarray:
    """A pixel at the centre of each dark spot of a nucleus's size."""
    spots = ndimage.gaussian_filter(density, 2, truncate=2.5) - ndimage.uniform_filter(density, 21)
    return (spots > NUCLEUS_CONTRAST) & (spots == ndimage.maximum_filter(spots, 7))
