"""Features of a grey-level co-occurrence matrix (GLCM)."""

import numpy as np

from hccdata.features.radiomics.entropy import entropy
from hccdata.kernels.compile import kernel


@kernel
def features(pairs: np.ndarray, levels: np.ndarray, is_symmetric: bool) -> tuple[float, ...]:
    """All but MCC, in the catalog's order. Most need only the distributions of sums and differences."""
    total = pairs.sum()
    of_rows, of_columns = np.zeros(len(levels)), np.zeros(len(levels))
    sums, differences = np.zeros(2 * levels[-1] + 1), np.zeros(levels[-1])
    energy = joint_entropy = commonest = 0.0
    for row in range(len(levels)):
        for column in range(row + 1 if is_symmetric else len(levels)):
            if pairs[row, column]:
                cell = pairs[row, column] / total
                mirrored = cell if is_symmetric and row != column else 0.0
                of_rows[row] += cell
                of_rows[column] += mirrored
                of_columns[column] += cell
                of_columns[row] += mirrored
                both = cell + mirrored
                sums[levels[row] + levels[column]] += both
                differences[abs(levels[row] - levels[column])] += both
                energy += both * cell
                joint_entropy -= both * np.log2(cell)
                commonest = max(commonest, cell)

    row_mean, row_variance, row_entropy = _of_marginal(of_rows, levels)
    column_mean, column_variance, column_entropy = _of_marginal(of_columns, levels)
    of_sums, of_differences = _of_sums(sums, row_mean + column_mean), _of_differences(differences)
    covariance = (of_sums[2] - row_variance - column_variance) / 2
    spread, most_entropy = np.sqrt(row_variance * column_variance), max(row_entropy, column_entropy)
    shared_bits = max(row_entropy + column_entropy - joint_entropy, 0.0)
    of_pairs = (
        row_mean,
        row_variance,
        covariance + row_mean * column_mean,
        covariance / spread if spread else 1.0,
        energy,
        joint_entropy,
        commonest,
        -shared_bits / most_entropy if most_entropy else 0.0,
        np.sqrt(1 - np.exp(-2 * shared_bits)),
    )
    return of_pairs + of_sums + of_differences


@kernel
def _of_marginal(shares: np.ndarray, levels: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy. A lone level has a variance of exactly 0, whatever the rounding."""
    mean = variance = 0.0
    occurring = 0
    for index, share in enumerate(shares):
        mean += share * levels[index]
        occurring += share > 0
    for index, share in enumerate(shares):
        variance += share * (levels[index] - mean) ** 2
    return mean, variance if occurring > 1 else 0.0, entropy(shares)


@kernel
def _of_sums(sums: np.ndarray, mean: float) -> tuple[float, ...]:
    second = third = fourth = 0.0
    for level_sum, share in enumerate(sums):
        deviation = level_sum - mean
        second += share * deviation**2
        third += share * deviation**3
        fourth += share * deviation**4
    return mean, entropy(sums), second, third, fourth


@kernel
def _of_differences(differences: np.ndarray) -> tuple[float, ...]:
    mean = 0.0
    for difference, share in enumerate(differences):
        mean += share * difference
    variance = contrast = inverse = inverse_scaled = moment = moment_scaled = inverse_variance = 0.0
    for difference, share in enumerate(differences):
        scaled = difference / len(differences)
        variance += share * (difference - mean) ** 2
        contrast += share * difference**2
        inverse += share / (1 + difference)
        inverse_scaled += share / (1 + scaled)
        moment += share / (1 + difference**2)
        moment_scaled += share / (1 + scaled**2)
        inverse_variance += share / difference**2 if difference else 0.0
    spread = (mean, entropy(differences), variance, contrast)
    return spread + (inverse, inverse_scaled, moment, moment_scaled, inverse_variance)  # noqa: RUF005
