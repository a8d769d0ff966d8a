"""Lasso selection, with the penalty chosen by cross-validation among the rows given."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV

from hccdata.models.splits import stratified_folds
from hccdata.models.target import Target

INNER_FOLDS = 5
PENALTIES = 20
FALLBACK_FEATURES = 3


def lasso(matrix: np.ndarray, target: Target, random: np.random.Generator) -> tuple[np.ndarray, bool]:
    """The chosen columns, and whether they are the fallback.

    When the Lasso keeps nothing, the fallback is the few columns most correlated with the outcome.
    For time to event, the response is the martingale residual: events observed less events expected.
    """
    known = target.weight > 0
    response = _martingale_residuals(target) if target.is_survival else target.label.astype(float)
    matrix, response, weight = matrix[known], response[known], target.weight[known]
    fold_of = stratified_folds(target.strata[known], INNER_FOLDS, random)
    folds = [(fold_of != fold, fold_of == fold) for fold in np.unique(fold_of)]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LassoCV(alphas=PENALTIES, eps=0.05, cv=folds, tol=1e-3).fit(matrix, response, weight)
    if (chosen := np.flatnonzero(np.abs(fitted.coef_) > 1e-10)).size:
        return chosen, False
    strength = np.abs((weight * (response - np.average(response, weights=weight))) @ matrix)
    return np.sort(np.argsort(-strength, kind="stable")[:FALLBACK_FEATURES]), True


def _martingale_residuals(target: Target) -> np.ndarray:
    _, rank = np.unique(np.asarray(target.time), return_inverse=True)
    at_risk = np.cumsum(np.bincount(rank)[::-1])[::-1]
    return target.event - np.cumsum(np.bincount(rank, target.event) / at_risk)[rank]
