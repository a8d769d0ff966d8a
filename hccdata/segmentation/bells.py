"""Across a blurred edge the gradient is a bell. Noise moves its minima far, but hardly changes the bell that fits."""

import numpy as np
from scipy import special

DEVIATIONS_MM = np.geomspace(0.4, 8, 36)
CENTRES_MM = np.linspace(-2, 2, 17)


def fitted_bells(
    slopes: np.ndarray, offsets: np.ndarray, is_fitted: np.ndarray, area_error: float
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and deviation of each row's bell, from its slopes at those `offsets` where it `is_fitted`.

    Least squares on the slopes' running sum, where noise is even, tried for every bell at once. A bell's area is
    the edge's contrast. Rows within `area_error` of the typical area take it, which halves what is left to chance.
    """
    deviations, centres = (axis.ravel() for axis in np.meshgrid(DEVIATIONS_MM, CENTRES_MM))
    steps = special.ndtr((offsets[:, None] - centres) / deviations)
    weight = is_fitted.astype(float)
    count, rise = (
        weight.sum(axis=1, keepdims=True),
        (slopes.cumsum(axis=1) - slopes / 2) * np.diff(offsets)[0],
    )
    covariance = (weight * (rise - (weight * rise).sum(axis=1, keepdims=True) / count)) @ steps
    variance = np.maximum(weight @ steps**2 - (weight @ steps) ** 2 / count, 1e-9)
    own = np.take_along_axis(covariance / variance, (covariance**2 / variance).argmax(axis=1)[:, None], 1)
    typical = np.median(own)
    area = np.where(np.abs(own - typical) < min(area_error, abs(typical) / 2), typical, own)
    best = (2 * area * covariance - area**2 * variance).argmax(axis=1)
    return centres[best], deviations[best]
