"""A study's pipeline as scikit-learn estimators, for use with its tools outside a workspace."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from hccdata.models.candidate import Candidate, Fitting
from hccdata.models.evaluation import discrimination, usual_times
from hccdata.models.fold import Fold
from hccdata.models.learners.registry import learners_for
from hccdata.models.pipeline import Predicted
from hccdata.models.representations import representations_of
from hccdata.models.sample import Sample, terms_of, values_of
from hccdata.models.search import Space
from hccdata.models.target import Target
from hccdata.workspace import yaml_file
from hccdata.workspace.study import CLINICAL, Study

LABEL = "settings"
PIPELINE_KEYS = {
    "censoring", "imputation", "clip_percent", "selection", "oversampling", "parameters", "tuning", "calibration",
    "threshold", "evaluate_at", "seed",
}  # fmt: skip


class _StudyEstimator(BaseEstimator):
    """`settings` are keys of a study's file. Columns are named as in a training set; an array's form one set."""

    learner: str
    settings: dict[str, Any] | None

    def _fit(self, features: Any, target: Target, groups: Any) -> Self:
        if unknown := sorted((self.settings or {}).keys() - PIPELINE_KEYS):
            raise ValueError(f"{LABEL} cannot set {unknown}. Choose from {sorted(PIPELINE_KEYS)}.")
        frame = _frame(features)
        sets = sorted({name.partition(".")[0] if "." in name else CLINICAL for name in frame.columns})
        given = {"train_on": "X", "outcome": "y", "features": sets, "learners": self.learner}
        study = yaml_file.validate(given | (self.settings or {}), Study, LABEL)
        target = replace(target, drops_censored=study.censoring == "dropped")
        terms, [learner] = terms_of(frame), learners_for(study, target)
        patients = np.arange(frame.height) if groups is None else np.unique(groups, return_inverse=True)[1]
        times = (sorted(study.evaluate_at) or usual_times(target)) if target.is_survival else []
        fold = Fold(Sample(values_of(frame, terms), terms, target, patients), study, times)
        candidate = Candidate(representations_of(terms, study)[0], Space.of(learner, study, LABEL))
        self.pipeline_ = Fitting(candidate, fold).pipeline()
        return self

    def _predicted(self, features: Any) -> Predicted:
        check_is_fitted(self)
        design = self.pipeline_.design
        return self.pipeline_.predict(design.matrix(values_of(_frame(features), design.terms), None))


class StudyClassifier(ClassifierMixin, _StudyEstimator):
    """For two or more classes. `predict` calls at the fitted threshold."""

    def __init__(self, learner: str = "logistic", settings: dict[str, Any] | None = None) -> None:
        self.learner, self.settings = learner, settings

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` are the rows' patients, whom the inner folds keep together."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        names = tuple(map(str, self.classes_)) if len(self.classes_) > 2 else ()
        return self._fit(
            X, Target(codes if names else codes == 1, np.zeros(len(codes), bool), classes=names), groups
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        return _for_each_class(self._predicted(X).risks)

    def predict(self, X: Any) -> np.ndarray:
        called = _for_each_class(self._predicted(X).is_high_risk).argmax(axis=1)
        return self.classes_[called]


class StudySurvival(_StudyEstimator):
    """For scikit-survival's records of event and time. With a horizon, the risk is a probability."""

    def __init__(
        self, learner: str = "cox", settings: dict[str, Any] | None = None, horizon_days: float | None = None
    ) -> None:
        self.learner, self.settings, self.horizon_days = learner, settings, horizon_days

    def fit(self, X: Any, y: np.ndarray, groups: Any = None) -> Self:
        return self._fit(X, self._target(y), groups)

    def predict(self, X: Any) -> np.ndarray:
        return self._predicted(X).risks[:, 0]

    def score(self, X: Any, y: np.ndarray) -> float:
        """Harrell's C, or the AUC at the horizon."""
        return discrimination(self._target(y), self._predicted(X).risks)

    def _target(self, records: np.ndarray) -> Target:
        event, time = (records[name] for name in records.dtype.names or ())
        return Target(event.astype(bool), np.zeros(len(event), bool), time.astype(float), self.horizon_days)


def _frame(features: Any) -> pl.DataFrame:
    if hasattr(features, "columns"):
        return pl.DataFrame(features)
    values = np.asarray(features, float)
    return pl.DataFrame(values, [f"features.{index}" for index in range(values.shape[1])], orient="row")


def _for_each_class(values: np.ndarray) -> np.ndarray:
    return np.hstack([1 - values, values]) if values.shape[1] == 1 else values
