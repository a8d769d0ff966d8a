"""Non-parametric estimates from censored times."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class StepCurve:
    """A right-continuous function of time, which has the value `start` before its first step."""

    times: np.ndarray
    values: np.ndarray
    start: float

    def at(self, times: np.ndarray | float) -> np.ndarray:
        return np.concatenate([[self.start], self.values])[np.searchsorted(self.times, times, side="right")]


def _counts(time: np.ndarray, *flags: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct times, the number at risk at each, and the number with each flag."""
    times, rank, leaving = np.unique(time, return_inverse=True, return_counts=True)
    return times, np.cumsum(leaving[::-1])[::-1], *(np.bincount(rank, flag, len(times)) for flag in flags)


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> StepCurve:
    times, at_risk, events = _counts(time, event)
    return StepCurve(times, np.cumprod(1 - events / at_risk), 1.0)


def kaplan_meier_band(time: np.ndarray, event: np.ndarray) -> tuple[StepCurve, StepCurve]:
    """The pointwise 95% limits, from Greenwood's variance on the log-log scale."""
    times, at_risk, events = _counts(time, event)
    survival = kaplan_meier(time, event).values
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / np.log(survival)
    spread = np.exp(special.ndtri(0.975) * np.nan_to_num(error, posinf=0, neginf=0))
    return StepCurve(times, survival ** (1 / spread), 1.0), StepCurve(times, survival**spread, 1.0)


def median_time(time: np.ndarray, event: np.ndarray) -> float:
    """The first time at which half have had the event; NaN if that is not reached."""
    curve = kaplan_meier(time, event)
    return float(next(iter(curve.times[curve.values <= 0.5 + 1e-12]), np.nan))


def cumulative_incidence(time: np.ndarray, event: np.ndarray, competing: np.ndarray) -> StepCurve:
    """The Aalen-Johansen probability of the event. Without competing events it is 1 - Kaplan-Meier."""
    times, at_risk, events = _counts(time, event)
    event_free_before = np.concatenate([[1.0], kaplan_meier(time, event | competing).values[:-1]])
    return StepCurve(times, np.cumsum(event_free_before * events / at_risk), 0.0)


def uncensored_before(time: np.ndarray, ended: np.ndarray, when: np.ndarray) -> np.ndarray:
    """The chance of not having been censored before `when`. On a tie, the event comes first."""
    times, at_risk, endings, censored = _counts(time, ended, ~ended)
    uncensored = np.cumprod(1 - censored / np.maximum(at_risk - endings, 1))
    return np.concatenate([[1.0], uncensored])[np.searchsorted(times, when)]


def censoring_weights(time: np.ndarray, ended: np.ndarray, horizon: float) -> np.ndarray:
    """Inverse probabilities of staying uncensored; 0 for those censored before the horizon.

    `ended` is whether follow-up ended in an event of any kind, competing ones included.
    """
    chance = uncensored_before(time, ended, np.minimum(time, horizon))
    return np.divide(1, chance, out=np.zeros(len(time)), where=ended | (time >= horizon))


def log_rank(time: np.ndarray, event: np.ndarray, group: np.ndarray) -> tuple[float, float]:
    """The chi-square statistic and p for equal hazards in two or more groups. SciPy's takes only two."""
    members = [group == name for name in np.unique(group)]
    _, at_risk, events, *leaving = _counts(time, event, *members)
    shares = np.cumsum(np.array(leaving)[:, ::-1], axis=1)[:, ::-1] / at_risk
    excess = np.array([event[member].sum() for member in members]) - shares @ events
    spread = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    covariance = np.diag(shares @ spread) - (shares * spread) @ shares.T
    if len(members) < 2 or not covariance.any():
        return np.nan, np.nan
    statistic = float(excess[1:] @ np.linalg.pinv(covariance[1:, 1:]) @ excess[1:])
    return statistic, float(special.chdtrc(len(members) - 1, statistic))
