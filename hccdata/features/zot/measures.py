"""The features of one phase, and the ratios between two."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError
from hccdata.features.zot.catalog import TUMOR_MAPS
from hccdata.features.zot.statistics import descriptors, local_maps
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.rays import gradient_of
from hccdata.segmentation.zone import finite_pixels

if TYPE_CHECKING:
    from hccdata.features.zot.extractor import Params

WIDEST_WINDOW = 51
# A skewness that is 0 but for rounding must not make a ratio of 1e16.
ROUNDING = 1e-12


def of_phase(volume: Volume, tumor: Mask, zone: Mask, params: Params) -> dict[str, float]:
    spacing = np.array(volume.grid.spacing[1::-1])
    window = window_pixels(params.window_mm, spacing)

    def maps_of(values: np.ndarray, inside: np.ndarray, bin_width: float) -> dict[str, np.ndarray]:
        counted = np.where(inside, values, np.nan) if params.window_within_region else values
        return local_maps(counted, inside, window, bin_width)

    box = tumor.padded_box((0, window[0] // 2, window[1] // 2))
    of_tumor = maps_of(finite_pixels(volume, box), tumor.to_array(box), params.bin_width)
    # The Gaussian reaches four deviations, and the difference a pixel more.
    margins = np.array(window) // 2 + np.ceil(4 * params.smoothing_mm / spacing) + 1
    box = zone.padded_box((0, *margins))
    gradient = np.abs(
        [gradient_of(plane, spacing, params.smoothing_mm) for plane in finite_pixels(volume, box)]
    )
    of_zone = maps_of(gradient, zone.to_array(box), params.gradient_bin_width)
    subjects = (
        {f"tumor_local_{name}": of_tumor[name] for name in TUMOR_MAPS}
        | {f"zot_local_{name}": values for name, values in of_zone.items()}
        | {"zot_gradient": gradient[zone.to_array(box)]}
    )
    return {
        f"{subject}_{name}": value
        for subject, values in subjects.items()
        for name, value in descriptors(values, params.descriptor_bins).items()
    } | {"tumor_size": tumor.voxels * tumor.grid.voxel_mm3, "zot_size": zone.voxels * float(spacing.prod())}


def ratios(arterial: dict[str, float], venous: dict[str, float]) -> dict[str, float]:
    """A ratio over zero is a gap."""
    return {
        name: arterial[name] / below if abs(below) > ROUNDING else np.nan for name, below in venous.items()
    }


def window_pixels(window_mm: float, spacing: np.ndarray) -> tuple[int, int]:
    """Along y and x, the nearest odd number from 3 up."""
    # A file may hold 1 mm as 1.0000001, which must give the same window.
    height, width = (max(2 * int(window_mm / step / 2 + 1e-3) + 1, 3) for step in spacing)
    if max(height, width) > WIDEST_WINDOW:
        raise DataError(
            f"a window of {window_mm:g} mm is {max(height, width)} pixels wide on this scan, and the limit is "
            f'{WIDEST_WINDOW}. Lower "window_mm", or check the scan\'s spacing.'
        )
    return height, width
