"""One outer fold of the preset mri-cnn's search, against RandomizedSearchCV with the same candidates.

A left-out patient says next to nothing of a model's AUC, so each fold's model is scored on many fresh patients.
"""

from time import process_time

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RandomizedSearchCV, StratifiedShuffleSplit
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from benchmarks.study_rows import study_of
from benchmarks.timing import report
from hccdata.models.estimators import PIPELINE_KEYS, StudyClassifier
from hccdata.models.learners.boosting_kernels import BINS
from hccdata.models.search import Space
from hccdata.workspace.presets import study_with_preset

SEEDS, PATIENTS, FEATURES, FRESH, FACTORS = 5, 120, 4163, 3000, 60
SETTINGS = {
    key: value
    for key, value in study_with_preset({"preset": "mri-cnn"}, "the preset").items()
    if key in PIPELINE_KEYS
}
THEIR_NAMES = {
    "trees": "n_estimators", "learning_rate": "learning_rate", "depth": "max_depth", "row_fraction": "subsample",
    "feature_fraction": "colsample_bytree", "min_child_weight": "min_child_weight", "l2": "reg_lambda",
}  # fmt: skip


def like_embeddings(seed: int, patients: int) -> tuple[np.ndarray, np.ndarray]:
    """Each feature is a rectified, noisy copy of one of 60 factors. Two factors drive an outcome of 37%."""
    random = np.random.default_rng(seed)
    factors = random.standard_normal((patients, FACTORS))
    values = factors[:, random.integers(FACTORS, size=FEATURES)] + random.standard_normal(
        (patients, FEATURES)
    )
    return (values + 1).clip(0), random.random(patients) < expit(1.5 * factors[:, :2].sum(axis=1) - 0.9)


def ours(seed: int) -> StudyClassifier:
    return StudyClassifier("xgboost", SETTINGS | {"seed": seed})


def theirs(seed: int) -> RandomizedSearchCV:
    """With our 32 bins, which make XGBoost three to five times faster than its default of 256."""
    study = study_of(**SETTINGS)
    candidates = [
        {THEIR_NAMES[name]: [value] for name, value in learner}
        for learner in Space.of("xgboost", study, "the preset").draws(study.tuning.trials, seed)
    ]
    splits = StratifiedShuffleSplit(
        study.tuning.folds, test_size=study.tuning.test_fraction, random_state=seed
    )
    learner = XGBClassifier(max_bin=BINS, n_jobs=1, random_state=seed)
    return RandomizedSearchCV(
        learner, candidates, n_iter=len(candidates), scoring="roc_auc", cv=splits, random_state=seed
    )


def on_fold(search: StudyClassifier | RandomizedSearchCV, seed: int) -> tuple[float, float]:
    """The CPU time of the search and the refit, and the AUC on fresh patients."""
    values, event = like_embeddings(seed, PATIENTS + FRESH)
    started = process_time()
    search.fit(values[1:PATIENTS], event[1:PATIENTS])
    seconds = process_time() - started
    return seconds, roc_auc_score(event[PATIENTS:], search.predict_proba(values[PATIENTS:])[:, 1])


def main() -> None:
    with threadpool_limits(1):
        ours(0).fit(*like_embeddings(0, 30))
        measured = np.array([[on_fold(one(seed), seed) for one in (ours, theirs)] for seed in range(SEEDS)])
    (our_time, our_auc), (their_time, their_auc) = measured.mean(axis=0)
    report(f"Outer fold of {PATIENTS} x {FEATURES}, CPU time", our_time, "RandomizedSearchCV", their_time)
    differences = measured[:, 0, 1] - measured[:, 1, 1]
    print(
        f"  mean AUC over {SEEDS} data sets: {our_auc:.3f}; RandomizedSearchCV: {their_auc:.3f}; "
        f"standard error of the difference {differences.std(ddof=1) / np.sqrt(SEEDS):.3f}"
    )
