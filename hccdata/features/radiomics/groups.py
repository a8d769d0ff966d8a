"""The sixteen formulas that runs (GLRLM), zones (GLSZM) and dependences (GLDM) share."""

import numpy as np

from hccdata.kernels.compile import kernel


@kernel
def features(counts: np.ndarray, sizes: np.ndarray, levels: np.ndarray) -> tuple[float, ...]:
    """`counts[r, c]` groups have grey level `levels[r]` and size `sizes[c]`. In the catalog's order."""
    total = float(counts.sum())
    by_level, by_size = np.zeros(len(levels)), np.zeros(len(sizes))
    small_low = small_high = large_low = large_high = joint_entropy = 0.0
    for row in range(len(levels)):
        high = float(levels[row]) ** 2
        for column in range(len(sizes)):
            if counts[row, column]:
                share, large = counts[row, column] / total, float(sizes[column]) ** 2
                by_level[row] += share
                by_size[column] += share
                small_low += share / (large * high)
                small_high += share * high / large
                large_low += share * large / high
                large_high += share * large * high
                joint_entropy -= share * np.log2(share)
    small, large, size_concentration, mean_size, size_variance = _of_marginal(by_size, sizes)
    low, high, level_concentration, _, level_variance = _of_marginal(by_level, levels)
    return (
        small,
        large,
        low,
        high,
        small_low,
        small_high,
        large_low,
        large_high,
        level_concentration * total,
        level_concentration,
        size_concentration * total,
        size_concentration,
        1 / mean_size,
        level_variance,
        size_variance,
        joint_entropy,
    )


@kernel
def _of_marginal(shares: np.ndarray, values: np.ndarray) -> tuple[float, float, float, float, float]:
    """The means of 1 / value² and value², the sum of squared shares, the mean and the variance."""
    inverse_square = square = concentration = mean = variance = 0.0
    for index, share in enumerate(shares):
        inverse_square += share / float(values[index]) ** 2
        square += share * float(values[index]) ** 2
        concentration += share**2
        mean += share * values[index]
    for index, share in enumerate(shares):
        variance += share * (values[index] - mean) ** 2
    return inverse_square, square, concentration, mean, variance
