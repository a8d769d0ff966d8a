"""Splits the distance of each row's score from the typical patient's among the columns. That patient is all zeros."""

import numpy as np
from scipy.special import beta

from hccdata.models.scorers import BoostedTrees, Linear, RadialKernel, Scorer, SurvivalForest
from hccdata.models.soundness import as_sum, checked_depth

QUADRATURE_POINTS = 32


def shapley_values(scorer: Scorer, matrix: np.ndarray, horizon_days: float | None = None) -> np.ndarray:
    """Rows by columns. With a horizon, a forest's score is its cumulative hazard then."""
    match scorer:
        case Linear():
            return matrix * scorer.coefficients
        case RadialKernel():
            return _along_the_line(scorer, matrix)
        case SurvivalForest():
            return _of_trees(as_sum(scorer.forest, horizon_days), matrix)
        case BoostedTrees():
            return _of_trees(scorer, matrix)


def _along_the_line(scorer: RadialKernel, matrix: np.ndarray) -> np.ndarray:
    """Aumann and Shapley's values: the gradient, integrated from the typical patient to each row."""
    points, weights = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
    vectors, gradient = scorer.support_vectors, np.zeros_like(matrix)
    products, own, theirs = matrix @ vectors.T, (matrix**2).sum(axis=1)[:, None], (vectors**2).sum(axis=1)
    for share, weight in zip((points + 1) / 2, weights / 2, strict=True):
        pulls = scorer.weights * np.exp(-scorer.gamma * (share**2 * own - 2 * share * products + theirs))
        gradient += weight * (pulls @ vectors - share * matrix * pulls.sum(axis=1)[:, None])
    return 2 * scorer.gamma * matrix * gradient


def _of_trees(trees: BoostedTrees, matrix: np.ndarray) -> np.ndarray:
    from hccdata.models.shapley_kernels import tree_shares

    counts = np.arange(checked_depth(trees, matrix.shape[1]) + 2)
    weights = beta(counts.clip(1)[:, None], counts + 1)
    nodes = trees.feature, trees.value, trees.left, trees.right, trees.gap_goes_left
    return tree_shares(np.ascontiguousarray(matrix, np.float32), trees.roots, *nodes, weights)
