"""Metrics with 95% intervals, from what models predicted for patients whom they had not seen."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from hccdata.models.pipeline import Predicted
from hccdata.models.target import Target
from hccdata.stats.calibration import brier_score, calibration_intercept, calibration_slope
from hccdata.stats.classification import call_metrics
from hccdata.stats.discrimination import auc, bootstrap, c_index, delong_variance, tying_alike, uno_c_index
from hccdata.workspace.durations import DAYS_IN
from hccdata.workspace.validation import Validation

PAPER_LABELS = "paper_labels"
Z_95 = 1.959964
BOOTSTRAPS_FOR_VARIANCE, BOOTSTRAPS_FOR_PERCENTILES = 200, 1000
USUAL_YEARS = (1, 2, 3, 5)
FEWEST_ON_EITHER_SIDE = 5

_UNBOUNDED, _RATIO, _SIGNED = (-np.inf, np.inf), (0, np.inf), (-1, 1)
_BOUNDS = {
    "calibration_slope": _UNBOUNDED, "calibration_intercept": _UNBOUNDED,
    "ppr": _RATIO, "npr": _RATIO, "youden": _SIGNED, "psi": _SIGNED,
}  # fmt: skip

# Values by metric and time.
Measured = dict[tuple[str, float | None], float]


@dataclass(frozen=True)
class Evaluation:
    """Predictions of the same rows, once for each repeat."""

    target: Target
    patients: np.ndarray
    repeats: list[Predicted]
    times: list[float]
    validation: Validation
    is_refitted: bool
    """Whether the rows were predicted by different fits, as in cross-validation."""
    subgroups: Mapping[str, np.ndarray] = field(default_factory=dict)
    profiles: np.ndarray | None = None
    """Numbers that rows share if their features are the same, where such pairs are to count as ties."""

    def __getitem__(self, rows: np.ndarray) -> Evaluation:
        return replace(
            self,
            target=self.target[rows],
            patients=self.patients[rows],
            repeats=[predicted[rows] for predicted in self.repeats],
            subgroups={},
            profiles=None if self.profiles is None else self.profiles[rows],
        )

    def metrics(self) -> list[dict[str, Any]]:
        """Rows of `metrics`: all of them for everyone, and discrimination for each subgroup."""
        if not (rows := self.headline()):
            return []
        rows += self._bootstrapped(self._further_metrics)
        for name, members in self.subgroups.items():
            rows += [row | {"subgroup": name} for row in self[members].headline()]
        return rows

    def discrimination(self) -> float:
        values = [discrimination(self.target, predicted.risks, self.profiles) for predicted in self.repeats]
        return float(np.mean(values))

    def headline(self) -> list[dict[str, Any]]:
        """The AUC or C-index, unless these rows cannot give one."""
        target = self.target
        if not (len(target) and target.is_followed) or np.isnan(value := self.discrimination()):
            return []
        key = ("c_index" if target.is_survival else "auc", target.horizon_days)
        if target.is_survival or target.classes:
            return self._bootstrapped(
                lambda rows, predicted: {key: discrimination(rows, predicted.risks)}, centre=value
            )
        variances = [
            delong_variance(target.label, predicted.risks[:, 0], target.weight, self.patients)
            for predicted in self.repeats
        ]
        return [self._row(*key, value, *self._around(value, float(np.mean(variances))))]

    def _further_metrics(self, target: Target, predicted: Predicted) -> Measured:
        if target.classes:
            truth = np.eye(len(target.classes))[target.label]
            return {
                ("accuracy", None): (truth * predicted.is_high_risk).sum(axis=1).mean(),
                ("brier", None): ((truth - predicted.risks) ** 2).sum(axis=1).mean() / 2,
            } | _part_accuracy(target, predicted)
        risk = predicted.risks[:, 0]
        if target.is_survival:
            until = max(self.times)
            measured: Measured = {("uno_c_index", until): uno_c_index(*target.time_and_event(), risk, until)}
            for time, probability in zip(self.times, predicted.event_probabilities.T, strict=True):
                if (then := target.at(time)).is_learnable and then.is_followed:
                    measured["time_dependent_auc", time] = auc(then.label, risk, then.weight)
                    measured["brier", time] = brier_score(then.label, probability, then.weight)
            return measured
        if not target.is_learnable:
            return {}
        named = call_metrics(target.label, predicted.is_high_risk[:, 0] > 0, target.weight) | {
            "brier": brier_score(target.label, risk, target.weight),
            "calibration_slope": calibration_slope(target.label, risk, target.weight),
            "calibration_intercept": calibration_intercept(target.label, risk, target.weight),
        }
        return {(name, target.horizon_days): value for name, value in named.items()}

    def _bootstrapped(
        self, measure: Callable[[Target, Predicted], Measured], centre: float | None = None
    ) -> list[dict[str, Any]]:
        """Resamples take the repeats in turn, so that their spread is that of a single repeat."""
        keys = list(measure(self.target, self.repeats[0]))

        def values(target: Target, predicted: Predicted) -> np.ndarray:
            measured = measure(target, predicted)
            return np.array([measured.get(key, np.nan) for key in keys])

        of_repeats = [values(self.target, predicted) for predicted in self.repeats]
        turns = cycle(zip(self.repeats, of_repeats, strict=True))

        def deviation(rows: np.ndarray) -> np.ndarray:
            predicted, whole = next(turns)
            return values(self.target[rows], predicted[rows]) - whole

        usual = BOOTSTRAPS_FOR_VARIANCE if self.is_refitted else BOOTSTRAPS_FOR_PERCENTILES
        deviations = bootstrap(deviation, self.patients, self.validation.bootstraps or usual)
        return list(self._intervals(keys, np.array(of_repeats if centre is None else [[centre]]), deviations))

    def _intervals(
        self, keys: list[Any], of_repeats: np.ndarray, deviations: np.ndarray
    ) -> Iterator[dict[str, Any]]:
        for (metric, time), values, spread in zip(keys, of_repeats.T, deviations.T, strict=True):
            # A metric may be undefined in some repeats or resamples, or in all.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                value = float(np.nanmean(values))
                limits = (
                    self._around(value, float(np.nanvar(spread)))
                    if self.is_refitted
                    else value + np.nanquantile(spread, [0.025, 0.975])
                )
            if np.isfinite(value):
                yield self._row(metric, time, value, *limits)

    def _around(self, value: float, variance: float) -> tuple[float, float]:
        reach = Z_95 * np.sqrt(variance * (self.validation.refitting_factor if self.is_refitted else 1))
        return value - reach, value + reach

    def _row(self, metric: str, time: float | None, value: float, low: float, high: float) -> dict[str, Any]:
        target = self.target.at(time)
        rule = "dropped" if target.drops_censored and metric != "uno_c_index" else "weighted"
        limits = np.clip([low, high], *_BOUNDS.get(metric, (0, 1)))
        ci_low, ci_high = limits.tolist() if np.isfinite(limits).all() else (None, None)
        return {
            "metric": metric,
            "time_days": time,
            "censoring": rule if time else None,
            "n": int(np.count_nonzero(target.weight)) if rule == "dropped" else len(target),
            "events": None if target.classes else int(target.label.sum()),
            "value": value,
            "ci_low": ci_low,
            "ci_high": ci_high,
        }


def _part_accuracy(target: Target, predicted: Predicted) -> Measured:
    """For a model of one kind of part, the share that it calls rightly, in the classes that it knows."""
    if predicted.pooled.shape[1] != 1:
        return {}
    parts, right, _ = predicted.pooled[np.arange(len(target)), 0, target.label].T
    total = parts[~np.isnan(right)].sum()
    return {("part_accuracy", None): np.nansum(right) / total if total else np.nan}


def discrimination(target: Target, risks: np.ndarray, profiles: np.ndarray | None = None) -> float:
    """Harrell's C for time to event, else the AUC; with classes, the mean of each one's against the rest."""

    def of(one: Target, risk: np.ndarray) -> float:
        statistic = (
            partial(c_index, *one.time_and_event())
            if one.is_survival
            else partial(auc, one.label, weight=one.weight)
        )
        return statistic(risk) if profiles is None else tying_alike(statistic, risk, profiles)

    pairs = zip(target.each_class(), risks.T, strict=True)
    values = [of(one, risk) for one, risk in pairs if one.is_learnable]
    return float(np.mean(values)) if values else np.nan


def usual_times(target: Target) -> list[float]:
    """The customary years that follow-up supports, or failing those the median time of an event."""
    time, event = target.time_and_event()
    supported = [
        days
        for days in (years * DAYS_IN["years"] for years in USUAL_YEARS)
        if min((event & (time <= days)).sum(), (time > days).sum()) >= FEWEST_ON_EITHER_SIDE
    ]
    return supported or [max(float(np.median(time[event])), 1.0)]
