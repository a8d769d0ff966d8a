"""The distribution of intensities in a region, all from one sort."""

import numpy as np

from hccdata.features.radiomics.catalog import FEATURES
from hccdata.features.radiomics.entropy import entropy
from hccdata.kernels.compile import kernel, summing_kernel


def features(
    ordered: np.ndarray, level_counts: np.ndarray, shift: float, voxel_mm3: float
) -> dict[str, float]:
    values = _features(
        ordered.astype(np.float64, copy=False), level_counts.astype(np.float64), float(shift), voxel_mm3
    )
    return dict(zip(FEATURES["firstorder"], values, strict=True))


@kernel
def _features(
    ordered: np.ndarray, level_counts: np.ndarray, shift: float, voxel_mm3: float
) -> tuple[float, ...]:
    low, high = _percentile(ordered, 0.1), _percentile(ordered, 0.9)
    mean, deviation, variance, third, fourth = _moments(ordered)
    middle = ordered[
        np.searchsorted(ordered, low, side="left") : np.searchsorted(ordered, high, side="right")
    ]
    mean_square = variance + (mean + shift) ** 2
    return (
        ordered[0],
        low,
        _percentile(ordered, 0.5),
        high,
        ordered[-1],
        ordered[-1] - ordered[0],
        _percentile(ordered, 0.75) - _percentile(ordered, 0.25),
        mean,
        variance,
        np.sqrt(variance),
        third / variance**1.5 if variance else 0.0,
        fourth / variance**2 if variance else 0.0,
        deviation,
        _moments(middle)[1] if len(middle) else np.nan,
        mean_square * len(ordered),
        mean_square * len(ordered) * voxel_mm3,
        np.sqrt(mean_square),
        entropy(level_counts),
        np.sum(level_counts**2) / len(ordered) ** 2,
    )


@kernel
def _percentile(ordered: np.ndarray, fraction: float) -> float:
    position = fraction * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (position - below)


@summing_kernel
def _moments(ordered: np.ndarray) -> tuple[float, float, float, float, float]:
    """The mean, the mean absolute deviation, and the second to fourth central moments."""
    count = len(ordered)
    if ordered[0] == ordered[-1]:
        return ordered[0], 0.0, 0.0, 0.0, 0.0
    mean = 0.0
    for voxel in range(count):
        mean += ordered[voxel]
    mean /= count
    absolute = second = third = fourth = 0.0
    for voxel in range(count):
        deviation = ordered[voxel] - mean
        squared = deviation * deviation
        absolute += abs(deviation)
        second += squared
        third += squared * deviation
        fourth += squared * squared
    return mean, absolute / count, second / count, third / count, fourth / count
