"""Tries every small combination of columns, and keeps the one whose linear discriminant best ranks the outcomes."""

from math import comb

import numpy as np
from scipy import stats

from hccdata.models.plain import Integers, Plain
from hccdata.stats.comparisons import adjust
from hccdata.stats.correlation import correlations
from hccdata.workspace.selection import Combinations

MOST_COMBINATIONS, MOST_COLUMNS = 250_000, 1000
SCORES_AT_ONCE = 500_000
# Keeps the discriminant finite where a column is constant within each outcome.
RIDGE = 1e-9


class CombinationSearch(Plain):
    columns: Integers
    """The combination with the lowest p, among the columns that were searched."""
    searched: int
    uncorrelated: int
    """How many combinations were tested."""
    significant: int
    p: float
    adjusted_p: float
    is_kept: bool

    @property
    def combinations(self) -> int:
        return comb(self.searched, len(self.columns))


def most_searched(size: int) -> int:
    """How many columns a search for combinations of `size` takes at most."""
    return max(count for count in range(size, MOST_COLUMNS + 1) if comb(count, size) <= MOST_COMBINATIONS)


def search_combinations(matrix: np.ndarray, label: np.ndarray, method: Combinations) -> CombinationSearch:
    """Where no combination of the method's size is free of correlated pairs, the largest that are stand in."""
    compared = stats.rankdata(matrix, axis=0) if method.correlation == "spearman" else matrix
    tested = _uncorrelated(np.abs(correlations(compared.T)) <= method.most_correlation, method.size)
    parts = np.array_split(tested, len(tested) * len(matrix) // SCORES_AT_ONCE + 1)
    discriminant = _Discriminant(matrix, label)
    p, separation = np.concatenate([discriminant.test(part) for part in parts], axis=1)
    # Ranks tie often, as when several combinations separate the outcomes wholly.
    best, adjusted = np.lexsort([-separation, p])[0], adjust(p, "holm")
    return CombinationSearch(
        columns=tested[best],
        searched=matrix.shape[1],
        uncorrelated=len(tested),
        significant=int((adjusted < method.p_below).sum()),
        p=p[best],
        adjusted_p=adjusted[best],
        is_kept=adjusted[best] < method.p_below or method.otherwise == "best",
    )


def _uncorrelated(may_join: np.ndarray, size: int) -> np.ndarray:
    """A row per combination. Each grows by a later column that may join all that it has."""
    may_follow, found = np.triu(may_join, 1), np.arange(len(may_join))[:, None]
    for _ in range(size - 1):
        grown, joining = np.nonzero(may_follow[found].all(axis=1))
        if not grown.size:
            break
        found = np.column_stack([found[grown], joining])
    return found


class _Discriminant:
    """Fisher's, for many combinations at once: each takes its part of one pooled scatter matrix."""

    def __init__(self, matrix: np.ndarray, label: np.ndarray) -> None:
        means = np.array([matrix[~label].mean(axis=0), matrix[label].mean(axis=0)])
        within = matrix - means[label.astype(int)]
        self._columns, self._label, self._gap = matrix.T.copy(), label, means[1] - means[0]
        self._scatter = within.T @ within + RIDGE * np.eye(matrix.shape[1])

    def test(self, combinations: np.ndarray) -> np.ndarray:
        """The p of Wilcoxon's rank-sum test on each one's score, and how far apart its outcomes' means lie."""
        gaps = self._gap[combinations]
        weights = np.linalg.solve(
            self._scatter[combinations[:, :, None], combinations[:, None]], gaps[..., None]
        )
        scores = (weights * self._columns[combinations]).sum(axis=1)
        p = stats.mannwhitneyu(
            scores[:, self._label], scores[:, ~self._label], axis=1, method="asymptotic"
        ).pvalue
        return np.array([np.nan_to_num(p, nan=1.0), (weights[..., 0] * gaps).sum(axis=1)])
