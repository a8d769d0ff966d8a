"""Turns a learner's scores into risks: a column for the event, or one for each class."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from hccdata.models.learners.learner import Learner
from hccdata.models.plain import Floats, Plain
from hccdata.models.scaling import filled
from hccdata.models.scorers import BoostedTrees, Linear, Scorer, SurvivalForest
from hccdata.models.target import Target
from hccdata.stats.calibration import log_odds
from hccdata.stats.cox import baseline_hazard

INTEGRATION_STEPS = 40


class Classifier(Plain):
    kind: Literal["classifier"] = "classifier"
    scorers: list[Scorer]
    """With several classes, one for each against the rest."""
    takes_gaps: bool

    def risks(self, matrix: np.ndarray) -> np.ndarray:
        matrix = matrix if self.takes_gaps else filled(matrix)
        return as_shares(expit(np.column_stack([scorer.score(matrix) for scorer in self.scorers])))

    def first(self, trees: int) -> Classifier:
        """What boosting would have given had it stopped there."""
        scorers = [one.first(trees) if isinstance(one, BoostedTrees) else one for one in self.scorers]
        return self.model_copy(update={"scorers": scorers})

    def event_probabilities(self, matrix: np.ndarray, times: list[float]) -> np.ndarray:
        return np.empty((len(matrix), 0))


class Hazards(Plain):
    kind: Literal["hazards"] = "hazards"
    scorers: list[Scorer]
    """Of the event, and of the competing event where there is one."""
    times: Floats
    baselines: list[Floats]
    """Each scorer's cumulative hazard at `times` for a score of 0. A forest has its own."""
    horizon_days: float | None

    def risks(self, matrix: np.ndarray) -> np.ndarray:
        if self.horizon_days:
            return self.event_probabilities(matrix, [self.horizon_days])
        return self.scorers[0].score(filled(matrix))[:, None]

    def event_probabilities(self, matrix: np.ndarray, times: list[float]) -> np.ndarray:
        """Cumulative incidence: of those who leave in each interval, the event takes its share of the hazard."""
        steps = np.diff(self._cumulative_hazards(filled(matrix)), prepend=0)
        total = steps.sum(axis=0)
        leaving = -np.diff(np.exp(-total.cumsum(axis=1)), prepend=1)
        share = np.divide(steps[0], total, out=np.zeros_like(total), where=total > 0)
        return (leaving * share).cumsum(axis=1)[:, np.searchsorted(self.times, times)].clip(0, 1)

    def _cumulative_hazards(self, matrix: np.ndarray) -> list[np.ndarray]:
        return [
            scorer.forest.cumulative_hazard(matrix, self.times)
            if isinstance(scorer, SurvivalForest)
            else np.outer(np.exp(_bounded(scorer.score(matrix))), baseline)
            for scorer, baseline in zip(self.scorers, self.baselines, strict=True)
        ]


Predictor = Annotated[Classifier | Hazards, Field(discriminator="kind")]


def fit_predictor(
    learner: Learner,
    matrix: np.ndarray,
    target: Target,
    times: list[float],
    seed: int,
    keeps_gaps: bool = False,
) -> Predictor:
    """`times` are those at which event probabilities will be asked for."""
    takes_gaps = keeps_gaps and learner.takes_gaps
    matrix = matrix if takes_gaps else filled(matrix)
    if not learner.is_for_survival:
        scorers = [_fit_scorer(learner, matrix, one, seed) for one in target.each_class()]
        return Classifier(scorers=scorers, takes_gaps=takes_gaps)
    time, _ = target.time_and_event()
    causes = [target.at(None)]
    if target.competing.any():
        causes.append(replace(causes[0], event=target.competing, competing=target.event))
    scorers = [_fit_scorer(learner, matrix, cause, seed) for cause in causes]
    asked = [target.horizon_days] if target.horizon_days else times
    grid = np.union1d(asked, np.linspace(0, max(asked, default=0), INTEGRATION_STEPS))
    baselines = [
        baseline_hazard(_bounded(scorer.score(matrix)), time, cause.event).at(grid)
        if isinstance(scorer, Linear)
        else np.empty(0)
        for scorer, cause in zip(scorers, causes, strict=True)
    ]
    return Hazards(scorers=scorers, times=grid, baselines=baselines, horizon_days=target.horizon_days)


def as_shares(risks: np.ndarray) -> np.ndarray:
    """Makes the probabilities of several classes sum to 1."""
    if risks.shape[1] == 1:
        return risks
    risks = risks.clip(1e-12)
    return risks / risks.sum(axis=1, keepdims=True)


def _fit_scorer(learner: Learner, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
    if target.is_learnable and np.ptp(filled(matrix[target.weight > 0]), axis=0).any():
        return learner.fit(matrix, target, seed)
    intercept = 0.0 if target.is_survival else float(log_odds(target.prevalence))
    return Linear(coefficients=np.zeros(matrix.shape[1]), intercept=intercept)


def _bounded(log_hazard: np.ndarray) -> np.ndarray:
    return log_hazard.clip(-30, 30)
