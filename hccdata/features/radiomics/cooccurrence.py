"""Features of a symmetric grey-level co-occurrence matrix (GLCM)."""

import numpy as np

from hccdata.features.radiomics.kernel import entropy, kernel


@kernel
def features(pairs: np.ndarray, levels: np.ndarray) -> tuple[float, ...]:
    """All but MCC, in the catalog's order. Most need only the distributions of sums and differences."""
    total = float(pairs.sum())
    marginal = np.zeros(len(levels))
    sums, differences = np.zeros(2 * levels[-1] + 1), np.zeros(levels[-1])
    energy = joint_entropy = commonest = 0.0
    for row in range(len(levels)):
        for column in range(row + 1):
            if pairs[row, column]:
                cell = pairs[row, column] / total
                both = cell if row == column else 2 * cell
                marginal[row] += both / 2
                marginal[column] += both / 2
                sums[levels[row] + levels[column]] += both
                differences[levels[row] - levels[column]] += both
                energy += both * cell
                joint_entropy -= both * np.log2(cell)
                commonest = max(commonest, cell)

    mean = np.sum(marginal * levels)
    variance = np.sum(marginal * (levels - mean) ** 2)
    is_flat = np.count_nonzero(marginal) == 1
    of_sums, of_differences = _of_sums(sums, 2 * mean), _of_differences(differences)
    covariance = (of_sums[2] - of_differences[3]) / 4
    marginal_entropy = entropy(marginal)
    shared_bits = max(2 * marginal_entropy - joint_entropy, 0.0)
    of_pairs = (
        mean,
        variance,
        covariance + mean**2,
        1.0 if is_flat else covariance / variance,
        energy,
        joint_entropy,
        commonest,
        0.0 if is_flat else -shared_bits / marginal_entropy,
        np.sqrt(1 - np.exp(-2 * shared_bits)),
    )
    return of_pairs + of_sums + of_differences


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
    mean = np.sum(differences * np.arange(len(differences)))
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


def maximal_correlation(pairs: np.ndarray) -> float:
    """The root of the second eigenvalue of Haralick's Q.

    Q is similar to the square of the symmetric matrix below, whose eigenvalues are real and cheaper.
    """
    if len(pairs) < 2:
        return 1.0
    shares = pairs / pairs.sum()
    marginal = shares.sum(axis=1)
    # pyradiomics' guard against zero shows in the sixth digit when a grey level is very rare.
    eigenvalues = np.linalg.eigvalsh(shares / np.sqrt(np.outer(marginal, marginal) + np.spacing(1)))
    return float(max(abs(eigenvalues[0]), abs(eigenvalues[-2])))
