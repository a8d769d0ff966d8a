"""A nested search against the same one in scikit-learn, on the same outer folds and one thread each."""

import warnings
from collections.abc import Callable
from time import process_time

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
from benchmarks.timing import report
from hccdata.models import lasso
from hccdata.models.learners.boosting import BINS
from hccdata.models.training_set import features_of
from hccdata.models.validation import train
from hccdata.parallel.executor import Inline

SEEDS = 4
PENALTIES = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
TREES, RATES, DEPTHS = [50, 100, 200], [0.03, 0.1], [2, 4]


def ours(rows: pl.DataFrame, learner: str) -> pl.DataFrame:
    grid = {
        "logistic": {"penalty": PENALTIES},
        "lightgbm": {"trees": TREES, "learning_rate": RATES, "depth": DEPTHS},
    }
    study = study_of(
        learners=learner, parameters={learner: grid[learner]}, validation={"repeats": 1}, clip_percent=0
    )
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
        grid = {"learn__n_estimators": TREES, "learn__learning_rate": RATES, "learn__max_depth": DEPTHS}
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


def like_radiomics(seed: int) -> pl.DataFrame:
    """200 patients and 788 features, most of which repeat one of 40 underlying ones with some noise."""
    rows, random = simulated(seed, 200, 788, effect=1.0), np.random.default_rng(seed)
    underlying = random.integers(40, size=788)
    return rows.with_columns(
        pl.col(f"wide.f{number}") * 0.44 + pl.col(f"wide.f{underlying[number]}") * 0.9
        for number in range(40, 788)
    )


def independent(seed: int) -> pl.DataFrame:
    return simulated(seed, 200, 788, effect=1.0)


def compare(learner: str, data: Callable[[int], pl.DataFrame]) -> None:
    ours(data(0), learner)
    times, aucs = [], []
    for rows in map(data, range(SEEDS)):
        started = process_time()
        own = ours(rows, learner)
        between = process_time()
        risks = own["risk"], theirs(rows, learner, own["fold"].to_numpy())
        times.append([between - started, process_time() - between])
        aucs.append([roc_auc_score(rows["event"], risk) for risk in risks])
    (our_time, their_time), (our_auc, their_auc) = np.mean(times, axis=0), np.mean(aucs, axis=0)
    report(f"Nested search, {learner}, {data.__name__}, CPU time", our_time, "scikit-learn", their_time)
    print(f"  mean AUC over {SEEDS} data sets: {our_auc:.3f}; scikit-learn: {their_auc:.3f}", flush=True)


def main() -> None:
    with threadpool_limits(1):
        for learner in ("logistic", "lightgbm"):
            compare(learner, like_radiomics)
            compare(learner, independent)
