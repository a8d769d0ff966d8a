"""Cox regression with Efron's ties, as R and lifelines fit it.

The libraries loop over event times in Python, which is too slow for selection inside every fold.
For a cause-specific model, pass competing events as censored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from hccdata.stats.survival import StepCurve

MAX_ITERATIONS = 50


@dataclass(frozen=True)
class CoxFit:
    coefficients: np.ndarray
    covariance: np.ndarray
    log_likelihood: float
    degrees_of_freedom: float
    """Fewer than the columns where some imply others, or where there is a penalty."""

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    @property
    def p_values(self) -> np.ndarray:
        """Of Wald's test; 1 for a column that does not vary."""
        errors = self.standard_errors
        z = np.divide(self.coefficients, errors, out=np.zeros(len(errors)), where=errors > 0)
        return 2 * special.ndtr(-np.abs(z))

    @property
    def aic(self) -> float:
        return 2 * self.degrees_of_freedom - 2 * self.log_likelihood


class _RiskSets:
    """Who is at risk at each event, with rows sorted by time."""

    def __init__(self, matrix: np.ndarray, time: np.ndarray, event: np.ndarray) -> None:
        order = np.lexsort([~event, time])
        self.matrix, self.time, self.event = (matrix - matrix.mean(axis=0))[order], time[order], event[order]
        event_times = self.time[self.event]
        self.first_at_risk = np.searchsorted(self.time, event_times)
        self.first_tied = np.searchsorted(event_times, event_times)
        self.tied = np.searchsorted(event_times, event_times, side="right") - self.first_tied
        # Efron: each of d tied events sees the others as partly gone, by 0, 1/d, 2/d...
        self.gone = (np.arange(len(event_times)) - self.first_tied) / self.tied
        self.events_so_far = np.searchsorted(event_times, self.time, side="right")

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of the rows of `values` over its risk set."""
        from_row = np.concatenate([np.cumsum(values[::-1], axis=0)[::-1], np.zeros_like(values[:1])])
        at_risk, after_tie = from_row[self.first_at_risk], from_row[self.first_at_risk + self.tied]
        return at_risk * (1 - self.gone[:, None]) + after_tie * self.gone[:, None]

    def derivatives(self, coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log partial likelihood, each event's Schoenfeld residual, and the information."""
        score = self.matrix @ coefficients
        score -= score.max()
        hazard = np.maximum(np.exp(score), 1e-200)
        total = self.sums(hazard[:, None])[:, 0]
        expected = self.sums(hazard[:, None] * self.matrix) / total[:, None]
        exposure = np.concatenate([[0], np.cumsum(1 / total)])[self.events_so_far]
        exposure[self.event] -= np.bincount(self.first_tied, self.gone / total)[self.first_tied]
        information = (self.matrix.T * (hazard * exposure)) @ self.matrix - expected.T @ expected
        return (
            float(score[self.event].sum() - np.log(total).sum()),
            self.matrix[self.event] - expected,
            information,
        )


def fit_cox(matrix: np.ndarray, time: np.ndarray, event: np.ndarray, ridge: float = 0.0) -> CoxFit:
    """Maximises the log partial likelihood less ridge / 2 times the sum of squared coefficients."""
    # Newton's steps are taken on standardised columns, so that units cannot spoil the conditioning.
    scale = matrix.std(axis=0)
    scale[scale == 0] = 1
    sets, penalty = _RiskSets(matrix / scale, time, event), ridge / scale**2
    coefficients = np.zeros(matrix.shape[1])
    likelihood, residuals, information = sets.derivatives(coefficients)
    # A column that is constant in every risk set says nothing. Rounding must not lend it an error and a p.
    is_informative = np.diag(information) + penalty > 1e-9
    for _ in range(MAX_ITERATIONS):
        covariance = np.linalg.pinv(information + np.diag(penalty), rcond=1e-12, hermitian=True)
        covariance *= np.outer(is_informative, is_informative)
        gradient = residuals.sum(axis=0) - penalty * coefficients
        step = covariance @ gradient
        if step @ gradient < 1e-12:
            break
        objective = likelihood - penalty @ coefficients**2 / 2
        for length in 0.5 ** np.arange(20):
            trial = coefficients + length * step
            likelihood, residuals, information = sets.derivatives(trial)
            if likelihood - penalty @ trial**2 / 2 >= objective - 1e-10:
                break
        coefficients = trial
    return CoxFit(
        coefficients / scale,
        covariance / np.outer(scale, scale),
        likelihood,
        float(np.sum(covariance * information)),
    )


def baseline_hazard(score: np.ndarray, time: np.ndarray, event: np.ndarray) -> StepCurve:
    """Breslow's cumulative hazard H at a score of 0, so that survival is exp(-H(t) exp(score))."""
    times, rank = np.unique(time, return_inverse=True)
    events, at_risk = np.bincount(rank, event), np.cumsum(np.bincount(rank, np.exp(score))[::-1])[::-1]
    return StepCurve(times[events > 0], np.cumsum(events / at_risk)[events > 0], 0.0)


def univariable_p_values(matrix: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Wald's p of each column on its own."""
    return np.array([fit_cox(column[:, None], time, event).p_values[0] for column in matrix.T])


def backward_aic(
    matrix: np.ndarray, time: np.ndarray, event: np.ndarray, groups: Sequence[int] | None = None
) -> np.ndarray:
    """The columns left after dropping, one at a time, whichever lowers the AIC most.

    Columns with the same entry in `groups`, such as the categories of one variable, go together.
    """
    group_of = np.arange(matrix.shape[1]) if groups is None else np.asarray(groups)
    kept = np.ones(matrix.shape[1], bool)
    best = fit_cox(matrix, time, event).aic
    while kept.any():
        smaller = [kept & (group_of != group) for group in np.unique(group_of[kept])]
        aics = [fit_cox(matrix[:, columns], time, event).aic for columns in smaller]
        if min(aics) > best + 1e-9:
            break
        best, kept = min(aics), smaller[int(np.argmin(aics))]
    return np.flatnonzero(kept)


def proportional_hazards_p(
    fit: CoxFit, matrix: np.ndarray, time: np.ndarray, event: np.ndarray
) -> np.ndarray:
    """Per column, Grambsch and Therneau's test of scaled Schoenfeld residuals against the rank of time."""
    sets = _RiskSets(matrix, time, event)
    _, residuals, _ = sets.derivatives(fit.coefficients)
    rank = sets.first_tied + (sets.tied - 1) / 2
    trend = rank - rank.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = (
            (trend @ residuals @ fit.covariance) ** 2
            * len(trend)
            / (np.diag(fit.covariance) * (trend @ trend))
        )
    return special.chdtrc(1, statistic)
