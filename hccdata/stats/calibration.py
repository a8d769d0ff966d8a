"""Whether predicted probabilities come true. For a censored outcome, pass `censoring_weights`."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

_NEAREST_TO_CERTAIN = 1e-6


def brier_score(event: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None) -> float:
    return float(np.average((event - probability) ** 2, weights=weight))


def calibration_intercept(
    event: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None
) -> float:
    """Calibration in the large: the shift in log odds that makes the mean prediction right. Ideally 0."""
    if not 0 < (observed := np.average(event, weights=weight)) < 1:
        return np.nan
    odds = log_odds(probability)
    return optimize.brentq(
        lambda shift: np.average(special.expit(odds + shift), weights=weight) - observed, -50, 50
    )


def calibration_slope(event: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The logistic slope of the outcome on the predicted log odds. Below 1, predictions are too extreme.

    NaN where it is not finite: for constant predictions, or ones that separate the outcome.
    """
    weight = np.ones(len(event)) if weight is None else weight
    odds = log_odds(probability)
    cases, controls = odds[event & (weight > 0)], odds[~event & (weight > 0)]
    if not (cases.size and controls.size and cases.min() < controls.max() and controls.min() < cases.max()):
        return np.nan
    design, line = np.column_stack([np.ones(len(odds)), odds - odds.mean()]), np.zeros(2)
    for _ in range(50):
        fitted = special.expit(design @ line)
        information = (design.T * weight * fitted * (1 - fitted)) @ design
        step = np.linalg.lstsq(information, design.T @ (weight * (event - fitted)))[0]
        line += step
        if np.abs(step).max() < 1e-8:
            break
    return float(line[1])


@dataclass(frozen=True)
class CalibrationBins:
    """Groups of about equal size, from the lowest predictions to the highest."""

    predicted: np.ndarray
    observed: np.ndarray
    size: np.ndarray
    """Kish's effective number of rows, which is their number when the weights are equal."""


def calibration_bins(
    event: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None, groups: int = 10
) -> CalibrationBins:
    weight = np.ones(len(event)) if weight is None else weight
    event, probability, weight = event[weight > 0], probability[weight > 0], weight[weight > 0]
    cuts = np.quantile(probability, np.arange(1, groups) / groups)
    _, group = np.unique(np.searchsorted(cuts, probability), return_inverse=True)
    total, predicted, observed, squared = (
        np.bincount(group, weight * values) for values in (1, probability, event, weight)
    )
    return CalibrationBins(predicted / total, observed / total, total**2 / squared)


def hosmer_lemeshow(bins: CalibrationBins, fitted_on_these_rows: bool = False) -> tuple[float, float]:
    """The chi-square statistic and p. A model fitted on these very rows loses two degrees of freedom."""
    predicted = np.clip(bins.predicted, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    statistic = float(np.sum(bins.size * (bins.observed - predicted) ** 2 / (predicted * (1 - predicted))))
    return statistic, float(special.chdtrc(len(predicted) - 2 * fitted_on_these_rows, statistic))


def log_odds(probability: np.ndarray | float) -> np.ndarray:
    return special.logit(np.clip(probability, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))
