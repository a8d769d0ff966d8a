"""`normalize`: intensities as z-scores of the whole scan."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from hccdata.errors import DataError
from hccdata.features.radiomics.params import Setting
from hccdata.imaging.volume import Volume

Rescaling = Callable[[np.ndarray], np.ndarray]

_moments: WeakKeyDictionary[Volume, tuple[float, float]] = WeakKeyDictionary()


def rescaling(volume: Volume, setting: Setting) -> Rescaling:
    """A function for any part of the scan, so that only the part in use need be converted."""
    if not setting.normalize:
        return lambda block: block
    if volume not in _moments:
        _moments[volume] = _mean_and_deviation(volume.array)
    mean, deviation = _moments[volume]

    def normalised(block: np.ndarray) -> np.ndarray:
        scores = np.subtract(block, mean, dtype=np.float64)
        scores *= 1 / deviation
        if setting.removeOutliers:
            np.clip(scores, -setting.removeOutliers, setting.removeOutliers, out=scores)
        scores *= setting.normalizeScale
        return scores

    return normalised


def _mean_and_deviation(array: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for plane in array:
        intensities = plane.astype(np.float64).ravel("K")
        total, squares = total + float(intensities.sum()), squares + float(intensities @ intensities)
    variance = (squares - total * total / array.size) / max(array.size - 1, 1)
    if not np.isfinite(variance):
        raise DataError(
            "the scan cannot be normalised, because it has NaN or infinite intensities. Replace them."
        )
    if variance <= 0:
        raise DataError(
            "the scan cannot be normalised, because all its intensities are equal. Export it again."
        )
    return total / array.size, variance**0.5
