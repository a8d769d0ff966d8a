"""A nested search against the same one in scikit-learn, on the same outer folds and one thread each."""

import warnings

import numpy as np
import polars as pl
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.study_rows import simulated, study_of
from benchmarks.timing import report, seconds
from hccdata.models import lasso
from hccdata.models.learners.boosting import BINS
from hccdata.models.training_set import features_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline

SEEDS = 8
PENALTIES = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
RATES, DEPTHS = [0.01, 0.03, 0.1], [1, 2, 4]


def ours(rows: pl.DataFrame, learner: str) -> pl.DataFrame:
    grid = {"logistic": {"penalty": PENALTIES}, "lightgbm": {"learning_rate": RATES, "depth": DEPTHS}}
    study = study_of(learners=learner, parameters={learner: grid[learner]}, validation={"repeats": 1})
    return train(rows, study, Inline())[0].predictions.sort("patient_id")


def theirs(rows: pl.DataFrame, learner: str, fold: np.ndarray) -> np.ndarray:
    from lightgbm import LGBMClassifier

    grid: dict[str, list]
    if learner == "logistic":
        # About ten columns are selected, and our penalty is per column.
        last, grid = LogisticRegression(max_iter=2000), {"learn__C": [1 / (10 * one) for one in PENALTIES]}
    else:
        last = LGBMClassifier(
            subsample=0.8, subsample_freq=1, colsample_bytree=0.5, min_child_samples=5, reg_lambda=1,
            max_bin=BINS, n_jobs=1, verbosity=-1,
        )  # fmt: skip
        grid = {"learn__learning_rate": RATES, "learn__max_depth": DEPTHS}
    select = SelectFromModel(
        LassoCV(alphas=lasso.PENALTIES, eps=lasso.SMALLEST_PENALTY, tol=1e-3), threshold=1e-10
    )
    steps = [("impute", SimpleImputer(strategy="median")), ("scale", StandardScaler()), ("select", select)]
    search = GridSearchCV(Pipeline([*steps, ("learn", last)]), grid, scoring="roc_auc", cv=3)
    matrix, event = features_of(rows).to_numpy(), rows["event"].to_numpy()
    with warnings.catch_warnings(action="ignore"):
        return cross_val_predict(search, matrix, event, cv=PredefinedSplit(fold), method="predict_proba")[
            :, 1
        ]


def compare(learner: str) -> None:
    tables = [simulated(seed, 200, 788, effect=1.0) for seed in range(SEEDS)]
    folds = [ours(rows, learner) for rows in tables]
    aucs = [
        [
            roc_auc_score(rows["event"], risk)
            for risk in (own["risk"], theirs(rows, learner, own["fold"].to_numpy()))
        ]
        for rows, own in zip(tables, folds, strict=True)
    ]
    report(
        f"Nested search, {learner}, 200 x 788",
        seconds(lambda: ours(tables[0], learner), 1),
        "scikit-learn",
        seconds(lambda: theirs(tables[0], learner, folds[0]["fold"].to_numpy()), 1),
    )
    print("  mean AUC over {} data sets: {:.3f}; scikit-learn: {:.3f}".format(SEEDS, *np.mean(aucs, axis=0)))


def main() -> None:
    with threadpool_limits(1):
        for learner in ("logistic", "lightgbm"):
            compare(learner)
