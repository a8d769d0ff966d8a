"""Fits models of parts. The parts of a fold's patients are a fold of their own, so they too split by patient."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hccdata.models.candidate import Candidate, Fitting
from hccdata.models.evaluation import Evaluation, discrimination
from hccdata.models.fold import Fold
from hccdata.models.parts import study_of_part
from hccdata.models.pipeline import Predicted
from hccdata.models.plain import Integers, Plain
from hccdata.models.pooled import PartModel, PooledPipeline
from hccdata.models.representations import Block, Representation
from hccdata.models.sample import Sample
from hccdata.models.search import Space
from hccdata.models.target import Target
from hccdata.workspace.study import LearnerName, Study

FEWEST_WITH_PARTS = 2


class InnerCheck(Plain):
    """What a whole model, fitted without them, said of the training rows that the inner folds left out."""

    rows: Integers
    predicted: Predicted

    def discrimination(self, trained_on: Sample) -> float:
        return discrimination(trained_on.target[self.rows], self.predicted.risks)

    def evaluation(self, trained_on: Sample, study: Study, times: list[float]) -> Evaluation:
        checked = trained_on[self.rows]
        return Evaluation(checked.target, checked.patients, [self.predicted], times, study.validation, True)


@dataclass(frozen=True)
class PooledFitting:
    """It fits each part once, however many candidates read it."""

    fold: Fold
    _models: dict[tuple[str, LearnerName], PartModel] = field(default_factory=dict, init=False)

    def pipeline(self, candidate: Candidate) -> PooledPipeline:
        representation, learner = candidate.representation, candidate.space.learner
        for name in representation.parts:
            if (name, learner) not in self._models:
                self._models[name, learner] = self._fit(name, learner)
        return PooledPipeline(
            parts={name: self._models[name, learner] for name in representation.parts},
            classes=self.fold.sample.target.classes,
            decision=self.fold.study.decisions.get(representation.name),
        )

    def inner_check(self, candidate: Candidate) -> InnerCheck | None:
        """There is none if an outcome has fewer patients than there are inner folds."""
        strata = self.fold.sample.target.strata
        if np.unique(strata[strata >= 0], return_counts=True)[1].min() < self.fold.study.tuning.folds:
            return None
        predicted = [
            predict(inner.pipeline(candidate), self.fold.sample[left_out]) for inner, left_out in self._inner
        ]
        rows = np.concatenate([left_out for _, left_out in self._inner])
        return InnerCheck(rows=rows, predicted=Predicted.joined(predicted))

    @cached_property
    def _inner(self) -> list[tuple[PooledFitting, np.ndarray]]:
        return [(PooledFitting(fold), left_out) for fold, left_out in self.fold.inner]

    def _fit(self, name: str, learner: LearnerName) -> PartModel:
        fold = _fold_of_part(self.fold, name)
        block = Block(fold.study.parts[name].features, tuple(fold.sample.terms))
        candidate = Candidate(Representation(name, (block,)), Space.of(learner, fold.study, name))
        return PartModel(pipeline=Fitting(candidate, fold).pipeline(), classes=_classes(self.fold, name))


def predict(pipeline: PooledPipeline, sample: Sample) -> Predicted:
    return pipeline.predict(sample.parts, sample.batches)


def _classes(fold: Fold, name: str) -> tuple[str, ...]:
    return tuple(sorted(set(fold.study.parts[name].classes))) or fold.sample.target.classes


def _fold_of_part(fold: Fold, name: str) -> Fold:
    sample, study, classes = fold.sample, study_of_part(fold.study, name), _classes(fold, name)
    target = sample.target
    if classes:
        study = study.model_copy(update={"threshold": 0.5})
        labels = np.array(target.classes)[target.event]
        sample = sample[np.isin(labels, classes)]
        codes = np.searchsorted(classes, labels[np.isin(labels, classes)])
        competing = sample.target.competing
        # Each of two classes against the rest would be the same model twice.
        target = (
            Target(codes == 0, competing) if len(classes) == 2 else Target(codes, competing, classes=classes)
        )
    parts = sample.parts[name]
    values, owners = parts.stacked(parts.terms)
    has_parts = parts.counts > 0
    if _is_represented(target.strata, has_parts):
        rows = np.flatnonzero(has_parts[owners])
        if (most := study.parts[name].sample) and len(rows) > most:
            rows = np.sort(np.random.default_rng(study.seed).choice(rows, most, replace=False))
        values, owners = values[rows].astype(float), owners[rows]
    else:
        values, owners = np.zeros((len(sample), len(parts.terms))), np.arange(len(sample))
    patients = np.unique(sample.patients[owners], return_inverse=True)[1]
    batches = None if sample.batches is None else sample.batches[owners]
    of_parts = Sample(values, parts.terms, target[owners], patients, batches)
    return Fold(of_parts, study, fold.evaluation_times, fold.peeks_at and _fold_of_part(fold.peeks_at, name))


def _is_represented(strata: np.ndarray, has_parts: np.ndarray) -> bool:
    """Whether each outcome has the part, in enough patients that some can calibrate what others teach."""
    return all(
        has_parts[strata == stratum].sum() >= min(FEWEST_WITH_PARTS, (strata == stratum).sum())
        for stratum in np.unique(strata[strata >= 0])
    )
