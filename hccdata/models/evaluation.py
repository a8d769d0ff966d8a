"""Metrics with intervals, from risks that a model gave to patients it had not seen."""

from typing import Any

import numpy as np

from hccdata.models.target import Target
from hccdata.stats.discrimination import auc, c_index

BOOTSTRAPS = 200


def evaluate(target: Target, risks: np.ndarray, estimate: str) -> list[dict[str, Any]]:
    """Rows of `metrics`. `risks` has a row per repeat.

    Resampling patients misses the variance that refitting adds, so a cross-validated variance is doubled.
    """
    weight, label, patients = target.weight, target.label, risks.shape[1]

    def measure(rows: np.ndarray) -> np.ndarray:
        if target.time is not None and target.is_survival:
            return np.array([c_index(target.time[rows], label[rows], risk[rows]) for risk in risks])
        return np.array([auc(label[rows], risk[rows], weight[rows]) for risk in risks])

    value = measure(np.arange(patients)).mean()
    if np.isnan(value):
        return []
    resampled = [
        measure(rows) for rows in np.random.default_rng(0).integers(patients, size=(BOOTSTRAPS, patients))
    ]
    reach = 1.96 * np.sqrt(np.nanvar(resampled, axis=0).mean() * (2 if estimate == "cross_validation" else 1))
    return [
        {
            "estimate": estimate,
            "metric": "c_index" if target.is_survival else "auc",
            "time_days": target.horizon_days,
            "n": patients,
            "events": int(label.sum()),
            "value": value,
            "ci_low": max(value - reach, 0.0),
            "ci_high": min(value + reach, 1.0),
        }
    ]
