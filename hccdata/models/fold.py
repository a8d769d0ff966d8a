"""The training rows of one split. Whatever learns from data learns here, so it cannot see a test row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hccdata.models.combat import Harmonisation
from hccdata.models.learners.binned import Binned
from hccdata.models.learners.boosting import XgBoost
from hccdata.models.learners.learner import Learner
from hccdata.models.oversampling import Added, oversample
from hccdata.models.pipeline import Design, Preparation
from hccdata.models.predictors import Classifier, Predictor, fit_predictor
from hccdata.models.representations import Block, Representation
from hccdata.models.sample import Sample, Term
from hccdata.models.scaling import Scaling, filled, informative_columns
from hccdata.models.selection import Chosen, select, strengths, strongest
from hccdata.models.splits import inner_splits
from hccdata.models.target import Target
from hccdata.workspace.study import CLINICAL, Study

FALLBACK_FEATURES = 3


@dataclass(frozen=True)
class _Selected:
    preparation: Preparation
    chosen: Chosen
    strengths: np.ndarray


@dataclass(frozen=True)
class Fold:
    """It fits each step once, however many learners, parameters and representations share it."""

    sample: Sample
    study: Study
    evaluation_times: list[float]
    peeks_at: Fold | None = None
    """For `paper_order` alone: a fold of all rows, which selects and oversamples in place of this one."""
    tested: np.ndarray | tuple[()] = ()
    """The rows of `peeks_at` that are tested, with their share of the added rows."""
    _selected: dict[Block, _Selected] = field(default_factory=dict, init=False)
    _designs: dict[str, Design] = field(default_factory=dict, init=False)
    _training_rows: dict[str, tuple[np.ndarray, Target]] = field(default_factory=dict, init=False)
    _added: dict[str, Added] = field(default_factory=dict, init=False)
    _binned: dict[str, list[Binned]] = field(default_factory=dict, init=False)

    @cached_property
    def inner(self) -> list[tuple[Fold, np.ndarray]]:
        """Folds within these rows, each with the rows that it leaves out."""
        splits = inner_splits(self.sample, self.study.tuning, self.study.seed)
        return [(replace(self, sample=self.sample[split.train]), split.test) for split in splits]

    def design(self, representation: Representation) -> Design:
        if self.peeks_at:
            return self.peeks_at.design(representation)
        if representation.name not in self._designs:
            self._designs[representation.name] = _design([self._select(one) for one in representation.blocks])
        return self._designs[representation.name]

    def matrix(
        self, representation: Representation, sample: Sample, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Any rows with this fold's terms, as its learners see them."""
        design, taken = self.design(representation), slice(None) if rows is None else rows
        values = sample.values[taken][:, [self._positions[term] for term in design.terms]]
        return design.matrix(values, None if sample.batches is None else sample.batches[taken])

    def added(self, representation: Representation) -> Added:
        if self.peeks_at:
            return self.peeks_at.added(representation)
        if self.study.oversampling.method == "none":
            return Added.nothing(len(self.design(representation).terms))
        if representation.name not in self._added:
            matrix, study = self.matrix(representation, self.sample), self.study
            self._added[representation.name] = oversample(
                matrix, self.sample.target, study.oversampling, study.seed
            )
        return self._added[representation.name]

    def training_rows(self, representation: Representation) -> tuple[np.ndarray, Target]:
        if representation.name not in self._training_rows:
            matrix, target = self.matrix(representation, self.sample), self.sample.target
            if (added := self.added(representation)).origins.size:
                trains = ~np.isin(added.companions, self.tested)
                matrix = np.concatenate([matrix, added.matrix[trains]])
                target += (self.peeks_at or self).sample.target[added.origins[trains]]
            self._training_rows[representation.name] = matrix, target
        return self._training_rows[representation.name]

    def fit(self, representation: Representation, learner: Learner) -> Predictor:
        matrix, target = self.training_rows(representation)
        keeps_gaps = self.study.imputation == "none"
        return fit_predictor(learner, matrix, target, self.evaluation_times, self.study.seed, keeps_gaps)

    def try_out(self, representation: Representation, learner: Learner) -> Predictor:
        """One of a search's many fits, which are scored and never kept."""
        matrix, target = self.training_rows(representation)
        targets, keeps_gaps = target.each_class(), self.study.imputation == "none"
        if not (isinstance(learner, XgBoost) and matrix.size and all(one.is_learnable for one in targets)):
            return self.fit(representation, learner)
        if representation.name not in self._binned:
            seen = matrix if keeps_gaps else filled(matrix)
            self._binned[representation.name] = [Binned.of(seen, one) for one in targets]
        scorers = [one.fit(learner, self.study.seed) for one in self._binned[representation.name]]
        return Classifier(scorers=list(scorers), takes_gaps=keeps_gaps)

    @cached_property
    def _positions(self) -> dict[Term, int]:
        return {term: position for position, term in enumerate(self.sample.terms)}

    def _select(self, block: Block) -> _Selected:
        if block not in self._selected:
            sample = self.sample.with_columns(np.array([self._positions[term] for term in block.terms]))
            sample = sample.with_columns(informative_columns(sample))
            preparation = _prepare(sample, self.study, harmonises=block.feature_set != CLINICAL)
            sample = replace(sample, values=filled(preparation.apply(sample.values, sample.batches)))
            chosen = select(self.study.selection_for(block.feature_set), sample, self.study.seed)
            self._selected[block] = _Selected(preparation, chosen, strengths(sample))
        return self._selected[block]


def _prepare(sample: Sample, study: Study, harmonises: bool) -> Preparation:
    if not (harmonises and study.combat and sample.batches is not None):
        return Preparation(terms=sample.terms, scaling=Scaling.fit(sample.values, study.clip_percent))
    # Clipping would flatten a site that lies apart from the others, before ComBat could bring it in.
    scaling = Scaling.fit(sample.values, clip_percent=0)
    harmonisation = Harmonisation.fit(scaling.apply(sample.values), sample.batches, study.combat.adapt)
    return Preparation(terms=sample.terms, scaling=scaling, harmonisation=harmonisation)


def _design(blocks: list[_Selected]) -> Design:
    """A feature set may well add nothing. Only when all do, the few strongest columns stand in."""
    chosen = [block.chosen.columns for block in blocks]
    if is_fallback := not any(columns.size for columns in chosen):
        strength = np.concatenate([block.strengths for block in blocks])
        is_kept = np.isin(np.arange(len(strength)), strongest(strength, FALLBACK_FEATURES))
        ends = np.cumsum([len(block.strengths) for block in blocks])
        chosen = [np.flatnonzero(part) for part in np.split(is_kept, ends[:-1])]
    preparations = [block.preparation[columns] for block, columns in zip(blocks, chosen, strict=True)]
    searches = [search for block in blocks for search in block.chosen.searches]
    lassos = [lasso for block in blocks for lasso in block.chosen.lassos]
    return Design(preparations=preparations, is_fallback=is_fallback, searches=searches, lassos=lassos)
