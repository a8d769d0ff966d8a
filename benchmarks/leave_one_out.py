"""The pooled AUC of leave-one-out on pure noise, beside scikit-learn's plain `LeaveOneOut`."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from threadpoolctl import threadpool_limits

from benchmarks.study_rows import simulated, study_of
from hccdata.models.training_set import features_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline

PATIENTS = 60
SEARCH = {"search": "random", "trials": 4, "folds": 4, "test_fraction": 0.1, "race": True}


def noise(seed: int, features: int, is_timed: bool = False) -> pl.DataFrame:
    """With no features, the indicators of three categories, as of a treatment."""
    rows = simulated(seed, PATIENTS, features or 1, is_timed=is_timed)
    if features:
        return rows
    return rows.with_columns(
        (pl.int_range(PATIENTS) % 3 == one).cast(float).alias(f"wide.f{one}") for one in range(3)
    )


def pooled(rows: pl.DataFrame, seed: int, **settings: Any) -> float:
    study = study_of(
        selection="none", validation={"scheme": "leave_one_out", "bootstraps": 20}, seed=seed, **settings
    )
    return train(rows, study, Inline())[0].metrics[0]["value"]


def plain(rows: pl.DataFrame) -> float:
    matrix, event = features_of(rows).to_numpy(), rows["event"].to_numpy()
    learner = LogisticRegression(C=1 / matrix.shape[1])
    return roc_auc_score(
        event, cross_val_predict(learner, matrix, event, cv=LeaveOneOut(), method="predict_proba")[:, 1]
    )


def show(name: str, aucs: list[float]) -> None:
    error = np.std(aucs, ddof=1) / np.sqrt(len(aucs))
    print(f"{name}, {len(aucs)} seeds: mean AUC {np.mean(aucs):.3f}, standard error {error:.3f}", flush=True)


def main() -> None:
    with threadpool_limits(1):
        for features, name in ((50, "50 features"), (3, "3 features"), (0, "3 categories")):
            show(f"Logistic, {name}", [pooled(noise(seed, features), seed) for seed in range(100)])
            show("  scikit-learn", [plain(noise(seed, features)) for seed in range(100)])
        show(
            "Logistic, 50 features, censored",
            [pooled(noise(seed, 50, True), seed, horizons="2 years") for seed in range(100)],
        )
        show(
            "XGBoost with a search, 50 features",
            [pooled(noise(seed, 50), seed, learners="xgboost", tuning=SEARCH) for seed in range(25)],
        )
