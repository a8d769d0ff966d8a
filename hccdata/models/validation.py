"""Trains a study's models, each with its repeated cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hccdata.errors import DefinitionError, HccdataError
from hccdata.models.evaluation import evaluate
from hccdata.models.pipeline import Pipeline
from hccdata.models.splits import stratified_folds
from hccdata.models.target import Target
from hccdata.models.training_set import features_of
from hccdata.parallel.executor import Executor, map_all
from hccdata.workspace.durations import describe
from hccdata.workspace.study import Study


@dataclass(frozen=True)
class Trained:
    learner: str
    horizon_days: float | None
    pipeline: Pipeline
    predictions: pl.DataFrame
    metrics: list[dict[str, Any]]


@dataclass(frozen=True)
class _Fit:
    features: pl.DataFrame
    target: Target
    held_out: np.ndarray
    learner: str
    study: Study


def train(rows: pl.DataFrame, study: Study, executor: Executor) -> list[Trained]:
    """One model per horizon."""
    horizons: list[float | None] = [*sorted(set(study.horizons))] or [None]
    return [_train(rows, Target.of(rows, horizon), study, executor) for horizon in horizons]


def _train(rows: pl.DataFrame, target: Target, study: Study, executor: Executor) -> Trained:
    learner = _learner_for(target, study)
    folds, repeats = study.validation.folds, study.validation.repeats
    _check_events(target, folds)
    random = np.random.default_rng(study.seed)
    fold_of = np.array([stratified_folds(target.strata, folds, random) for _ in range(repeats)])
    splits = [(repeat, fold_of[repeat] == fold) for repeat in range(repeats) for fold in range(folds)]
    held_outs = [held_out for _, held_out in splits] + [np.zeros(rows.height, bool)]
    fits = [_Fit(features_of(rows), target, held_out, learner, study) for held_out in held_outs]
    *validated, (pipeline, _) = map_all(executor, _fit, fits, f"Fitting {learner}")
    risks = np.empty(fold_of.shape)
    for (repeat, held_out), (_, risk) in zip(splits, validated, strict=True):
        risks[repeat, held_out] = risk
    predictions = pl.concat(
        rows.select(
            "patient_id", risk=pl.Series(risks[repeat]), repeat=repeat, fold=pl.Series(fold_of[repeat])
        )
        for repeat in range(repeats)
    )
    return Trained(
        learner, target.horizon_days, pipeline, predictions, evaluate(target, risks, "cross_validation")
    )


def _fit(fit: _Fit) -> tuple[Pipeline, np.ndarray | None]:
    pipeline = Pipeline.fit(
        fit.features.filter(~fit.held_out), fit.target[~fit.held_out], fit.learner, fit.study
    )
    return pipeline, pipeline.risk(fit.features.filter(fit.held_out)) if fit.held_out.any() else None


def _learner_for(target: Target, study: Study) -> str:
    if target.horizon_days and target.time is None:
        raise DefinitionError(f'"{study.outcome}" has no time, so it has no horizons. Remove "horizons".')
    suited = "cox" if target.is_survival else "lightgbm"
    if set(study.learners) - {suited}:
        kind = "time to event" if target.is_survival else "a yes/no outcome or a horizon"
        raise DefinitionError(f'The learner for {kind} is "{suited}". Change "learners" or "horizons".')
    return suited


def _check_events(target: Target, folds: int) -> None:
    events, others = np.bincount(target.strata, minlength=2)[[1, 0]]
    if events < folds or (others < folds and not target.is_survival):
        when = f" by {describe(target.horizon_days)}" if target.horizon_days else ""
        raise HccdataError(
            f"{events} patients have the event{when} and {others} do not: too few for {folds} folds. "
            "Add patients, choose another horizon, or lower validation.folds."
        )
