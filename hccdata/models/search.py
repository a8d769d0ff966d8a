"""Grid, random and Bayesian search for a learner's parameters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from hccdata.models.learners.boosting import Boosting
from hccdata.models.learners.learner import Learner
from hccdata.models.learners.registry import LEARNERS
from hccdata.workspace import yaml_file
from hccdata.workspace.study import LearnerName, Study
from hccdata.workspace.validation import Range, Tuning

GRID_POINTS = 4
FOLDS_BEFORE_RACING = 2

# How well a learner does on the inner fold of that number.
Score = Callable[[Learner, int], float]


@dataclass(frozen=True)
class Space:
    """The values that each of a learner's parameters may take."""

    learner: LearnerName
    choices: dict[str, list[Any] | Range]

    @classmethod
    def of(cls, learner: LearnerName, study: Study, label: str) -> Space:
        """The study's values. A search with none to choose among gets the learner's own."""
        choices: dict[str, list[Any] | Range] = {
            name: given if isinstance(given, list | Range) else [given]
            for name, given in sorted(study.parameters.get(learner, {}).items())
        }
        for name, given in choices.items():
            for value in (given.low, given.high) if isinstance(given, Range) else given:
                yaml_file.validate({name: value}, LEARNERS[learner], label, under=["parameters", learner])
        if study.tuning.search and cls(learner, choices).is_single:
            choices = LEARNERS[learner].space | choices
        return cls(learner, choices)

    @property
    def is_single(self) -> bool:
        return all(isinstance(given, list) and len(given) == 1 for given in self.choices.values())

    def tree_counts(self, learner: Learner) -> list[int]:
        """The listed numbers of trees, where the fit with the most of them contains the others."""
        counts = self.choices.get("trees")
        return sorted(map(int, counts)) if isinstance(learner, Boosting) and isinstance(counts, list) else []

    def grid(self) -> list[Learner]:
        axes = [
            given
            if isinstance(given, list)
            else [self.along(name, at) for at in np.linspace(0, 1, GRID_POINTS)]
            for name, given in self.choices.items()
        ]
        return list(dict.fromkeys(map(self.learner_with, product(*axes))))

    def draws(self, count: int, seed: int) -> list[Learner]:
        shares = np.random.default_rng(seed).random((count, len(self.choices)))
        return list(dict.fromkeys(self.learner_with(map(self.along, self.choices, row)) for row in shares))

    def along(self, name: str, share: float) -> Any:
        """The value that lies a share of the way through a parameter's range or list."""
        given = self.choices[name]
        if isinstance(given, list):
            return given[min(int(share * len(given)), len(given) - 1)]
        low, high = given.low, given.high
        value = float(
            np.clip(low * (high / low) ** share if given.log else low + (high - low) * share, low, high)
        )
        is_whole = isinstance(getattr(LEARNERS[self.learner].model_validate({name: low}), name), int)
        return round(value) if is_whole else value

    def learner_with(self, values: Any) -> Learner:
        return LEARNERS[self.learner].model_validate(dict(zip(self.choices, values, strict=True)))


def best_learner(space: Space, tuning: Tuning, score: Score, folds: int, seed: int) -> Learner:
    if space.is_single:
        return space.grid()[0]
    if tuning.search == "bayesian":
        return _bayesian(space, tuning.trials, score, folds, seed)
    runners = space.draws(tuning.trials, seed) if tuning.search == "random" else space.grid()
    for seen in range(FOLDS_BEFORE_RACING, folds) if tuning.race else ():
        runners = _ranked(runners, score, seen)[: (len(runners) + 1) // 2]
        if len(runners) == 1:
            return runners[0]
    return _ranked(runners, score, folds)[0]


def mean_score(learner: Learner, score: Score, folds: int) -> float:
    return float(np.mean([score(learner, fold) for fold in range(folds)]))


def _ranked(learners: list[Learner], score: Score, folds: int) -> list[Learner]:
    return sorted(learners, key=lambda learner: -mean_score(learner, score, folds))


def _bayesian(space: Space, trials: int, score: Score, folds: int, seed: int) -> Learner:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(trials // 3, 2))
    search, tried = optuna.create_study(direction="maximize", sampler=sampler), []
    for _ in range(trials):
        trial = search.ask()
        tried.append(
            space.learner_with(space.along(name, trial.suggest_float(name, 0, 1)) for name in space.choices)
        )
        search.tell(trial, mean_score(tried[-1], score, folds))
    return _ranked(tried, score, folds)[0]
