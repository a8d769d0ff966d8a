"""One representation with one learner: tuned, calibrated and given a threshold, all within a fold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hccdata.models.evaluation import discrimination
from hccdata.models.fold import Fold
from hccdata.models.learners.learner import Learner
from hccdata.models.pipeline import Pipeline
from hccdata.models.predictors import Classifier
from hccdata.models.recalibration import Calibrator, fit_calibrators, recalibrated
from hccdata.models.representations import Representation
from hccdata.models.runs import best_of_runs
from hccdata.models.search import Space, best_learner, mean_score
from hccdata.models.target import Target
from hccdata.stats.classification import youden_threshold

CHANCE = 0.5


@dataclass(frozen=True)
class Candidate:
    representation: Representation
    space: Space

    @property
    def name(self) -> str:
        return f"{self.space.learner} on {self.representation.name}"


class Fitting:
    """A candidate on one fold. The inner folds are fitted only if something asks for them, and then once."""

    def __init__(self, candidate: Candidate, fold: Fold) -> None:
        self._representation, self._space = candidate.representation, candidate.space
        self._fold, self._study = fold, fold.study
        self._risks: dict[tuple[Learner, int], np.ndarray] = {}
        self._left_out: dict[int, np.ndarray] = {}

    @cached_property
    def learner(self) -> Learner:
        study = self._study
        if study.tuning.search == "runs":
            return best_of_runs(self._space, self._fold, self._representation)
        folds = 0 if self._space.is_single else len(self._fold.inner)
        return best_learner(self._space, study.tuning, self._score, folds, study.seed)

    def inner_score(self) -> float:
        """What the candidate shows without any test row, by which it may be chosen over others."""
        return mean_score(self.learner, self._score, len(self._fold.inner))

    def pipeline(self) -> Pipeline:
        predictor = self._fold.fit(self._representation, self.learner)
        calibrators = []
        if self._study.calibration != "none" or not self.learner.gives_probabilities:
            calibrators = fit_calibrators(self._study.calibration, *self._pooled())
        matrix, target = self._fold.training_rows(self._representation)
        typical = threshold = None
        if target.is_survival:
            typical = threshold = float(np.median(predictor.risks(matrix)))
        elif not target.classes:
            # Calibration undoes the shift that oversampling gives to probabilities.
            typical = (self._fold.sample.target if calibrators else target).prevalence
            threshold = self._threshold(typical, calibrators)
        return Pipeline(
            design=self._fold.design(self._representation),
            parameters=self.learner.model_dump(),
            predictor=predictor,
            calibrators=calibrators,
            threshold=threshold,
            typical_risk=typical,
            evaluation_times=self._fold.evaluation_times,
            density_fits=self._fold.added(self._representation).fits,
        )

    def _threshold(self, typical: float, calibrators: list[Calibrator]) -> float:
        if isinstance(self._study.threshold, float):
            return self._study.threshold
        if self._study.threshold == "youden":
            risks, target = self._pooled()
            if target.is_learnable:
                return youden_threshold(target.label, recalibrated(risks, calibrators)[:, 0], target.weight)
        return typical

    def _pooled(self) -> tuple[np.ndarray, Target]:
        rows = [left_out for _, left_out in self._fold.inner]
        risks = np.concatenate([self._inner_risks(self.learner, index) for index in range(len(rows))])
        return risks, self._fold.sample.target[np.concatenate(rows)]

    def _score(self, learner: Learner, index: int) -> float:
        _, left_out = self._fold.inner[index]
        value = discrimination(self._fold.sample.target[left_out], self._inner_risks(learner, index))
        return CHANCE if np.isnan(value) else value

    def _inner_risks(self, learner: Learner, index: int) -> np.ndarray:
        if (learner, index) not in self._risks:
            inner, left_out = self._fold.inner[index]
            if index not in self._left_out:
                self._left_out[index] = inner.matrix(self._representation, self._fold.sample, left_out)
            matrix = self._left_out[index]
            counts = self._space.tree_counts(learner)
            shorter = {learner.model_copy(update={"trees": count}): count for count in counts}
            predictor = inner.try_out(
                self._representation, max(shorter, key=shorter.__getitem__, default=learner)
            )
            if shorter and isinstance(predictor, Classifier):
                self._risks |= {
                    (one, index): predictor.first(count).risks(matrix) for one, count in shorter.items()
                }
            else:
                self._risks[learner, index] = predictor.risks(matrix)
        return self._risks[learner, index]
