"""Whether one model ranks the same patients better than another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from hccdata.models.evaluation import PAPER_LABELS, Z_95, discrimination
from hccdata.models.sample import patients_of
from hccdata.models.target import Target
from hccdata.report.blocks import interval
from hccdata.report.results import ModelFacts, Results
from hccdata.stats.discrimination import bootstrap, delong_test

RESAMPLES = 500


@dataclass(frozen=True)
class Difference:
    value: float
    error: float

    @classmethod
    def of(cls, results: Results, value: float, variance: float) -> "Difference":
        """Refitting adds to a cross-validated variance."""
        is_refitted = results.is_training_cohort and not results.study.validation.is_held_out
        return cls(
            value, np.sqrt(variance * (results.study.validation.refitting_factor if is_refitted else 1))
        )

    @property
    def p(self) -> float:
        return float(2 * special.ndtr(-abs(self.value) / self.error)) if self.error > 0 else np.nan

    def __str__(self) -> str:
        return interval(self.value, self.value - Z_95 * self.error, self.value + Z_95 * self.error, 3)


def measured(results: Results, model: ModelFacts, censoring: str) -> dict[str, dict[str, Any]]:
    """A model's rows of `metrics` for all patients under a rule for censoring, by the metrics' names."""
    rows = (
        results.overall(model)
        if censoring == results.study.censoring
        else results.metrics.filter(model_id=model.id, estimate=PAPER_LABELS)
    )
    return {row["metric"]: row for row in rows.iter_rows(named=True)}


def headline(results: Results, model: ModelFacts, censoring: str) -> float:
    return measured(results, model, censoring).get(results.headline_metric(model), {}).get("value", np.nan)


def paired(results: Results, model: ModelFacts, other: ModelFacts, censoring: str) -> Difference:
    """By DeLong's test, or for a C-index by resampling patients. The variance is the mean over repeats."""
    ours, theirs = (results.unseen(results.predictions, one) for one in (model, other))
    if ours.is_empty() or ours["of_class"].count() or ours.height != theirs.height:
        return Difference(np.nan, np.nan)
    variances: list[float] = []
    for rows, others in zip(ours.partition_by("repeat"), theirs.partition_by("repeat"), strict=True):
        target = Target.of(rows, model.horizon_days, censoring)
        risks = np.column_stack([rows["risk"], others["risk"]])
        if target.is_survival:
            variances.append(float(np.nanvar(np.diff(_resampled([(rows, target, risks)])))))
        else:
            variances.append(
                delong_test(target.label, risks[:, 0], risks[:, 1], target.weight, patients_of(rows))[1]
            )
    value = headline(results, model, censoring) - headline(results, other, censoring)
    return Difference.of(results, value, float(np.mean(variances)))


def resampled_means(results: Results, by_horizon: list[list[ModelFacts]], censoring: str) -> np.ndarray:
    """Resamples by models: the mean AUC over the horizons. A patient is drawn for all of them at once."""
    parts = []
    for models in by_horizon:
        rows = [results.unseen(results.predictions, model).filter(repeat=0) for model in models]
        target = Target.of(rows[0], models[0].horizon_days, censoring)
        parts.append((rows[0], target, np.column_stack([one["risk"] for one in rows])))
    return _resampled(parts)


def _resampled(parts: list[tuple[pl.DataFrame, Target, np.ndarray]]) -> np.ndarray:
    starts = np.cumsum([0, *(len(target) for _, target, _ in parts)])

    def mean_of_each(drawn: np.ndarray) -> np.ndarray:
        values = []
        for (_, target, risks), start, end in zip(parts, starts[:-1], starts[1:], strict=True):
            own = drawn[(start <= drawn) & (drawn < end)] - start
            outcomes = target[own]
            values.append([discrimination(outcomes, risk[:, None]) for risk in risks[own].T])
        return np.mean(values, axis=0)

    return bootstrap(mean_of_each, patients_of(pl.concat(rows for rows, _, _ in parts)), RESAMPLES)
