"""The maximal correlation coefficient (MCC) of a grey-level co-occurrence matrix."""

import numpy as np

from hccdata.kernels.compile import kernel

# Above this many levels, finding one singular value by iteration beats finding them all.
_FEW_LEVELS = 250


def maximal_correlation(pairs: np.ndarray, is_symmetric: bool) -> float:
    """The root of the second eigenvalue of Haralick's Q: the second singular value of the normalised pairs."""
    if len(pairs) < 2:
        return 1.0
    if len(pairs) > _FEW_LEVELS:
        return _by_lanczos(_normalised(pairs), np.sqrt(pairs.sum(axis=1) / pairs.sum()))
    return _of_symmetric(pairs) if is_symmetric else float(np.linalg.svdvals(_normalised(pairs))[1])


@kernel
def _normalised(pairs: np.ndarray) -> np.ndarray:
    of_rows, of_columns = np.zeros(len(pairs)), np.zeros(len(pairs))
    for row in range(len(pairs)):
        for column in range(len(pairs)):
            of_rows[row] += pairs[row, column]
            of_columns[column] += pairs[row, column]
    # pyradiomics' guard against zero shows in the sixth digit when a grey level is very rare.
    guard = 2.0**-52 * of_rows.sum() ** 2
    normalised = np.empty_like(pairs)
    for row in range(len(pairs)):
        for column in range(len(pairs)):
            normalised[row, column] = pairs[row, column] / np.sqrt(of_rows[row] * of_columns[column] + guard)
    return normalised


@kernel
def _of_symmetric(pairs: np.ndarray) -> float:
    eigenvalues = np.linalg.eigvalsh(_normalised(pairs))
    return max(abs(eigenvalues[0]), abs(eigenvalues[-2]))


def _by_lanczos(normalised: np.ndarray, first_vector: np.ndarray) -> float:
    """The greatest singular value once the first, which is 1 and has a known vector, is taken out.

    ARPACK would wait for the vector too, which never settles among the near-equal values of a sparse region.
    """
    from scipy.linalg import eigvalsh_tridiagonal
    from scipy.sparse import csr_array

    matrix, transposed = csr_array(normalised), csr_array(normalised.T)
    previous, vector = np.zeros(len(normalised)), np.random.default_rng(0).standard_normal(len(normalised))
    diagonal: list[float] = []
    lengths, estimate = [float(np.linalg.norm(vector))], -1.0
    while True:
        vector /= lengths[-1]
        product = matrix @ (transposed @ vector) - first_vector * (first_vector @ vector)
        diagonal.append(float(vector @ product))
        previous, vector = vector, product - diagonal[-1] * vector - lengths[-1] * previous
        lengths.append(float(np.linalg.norm(vector)))
        is_exhausted = lengths[-1] < 1e-12
        if is_exhausted or len(diagonal) % 32 == 0:
            earlier, estimate = (
                estimate,
                eigvalsh_tridiagonal(np.array(diagonal), np.array(lengths[1:-1]))[-1],
            )
            if is_exhausted or estimate - earlier < 1e-10:
                return float(np.sqrt(max(estimate, 0)))
