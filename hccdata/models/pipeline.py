"""Everything that was learnt from data, as one value that travels from a fold to the store."""

from __future__ import annotations

from typing import Any

import numpy as np

from hccdata.models.combat import Harmonisation
from hccdata.models.combinations import CombinationSearch
from hccdata.models.densities import DensityFit
from hccdata.models.lasso import LassoFit
from hccdata.models.plain import Floats, Plain
from hccdata.models.predictors import Predictor
from hccdata.models.recalibration import Calibrator, recalibrated
from hccdata.models.sample import Term
from hccdata.models.scaling import Scaling


class Preparation(Plain):
    """From the values of one feature set's terms to the columns that a learner sees."""

    terms: list[Term]
    scaling: Scaling
    harmonisation: Harmonisation | None = None

    def __getitem__(self, columns: np.ndarray) -> Preparation:
        return Preparation(
            terms=[self.terms[index] for index in columns],
            scaling=self.scaling[columns],
            harmonisation=self.harmonisation[columns] if self.harmonisation else None,
        )

    def apply(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        matrix = self.scaling.apply(values)
        if self.harmonisation and self.terms and batches is not None:
            return self.harmonisation.apply(matrix, batches)
        return matrix


class Design(Plain):
    """The selected terms of each feature set."""

    preparations: list[Preparation]
    is_fallback: bool
    """Whether selection kept nothing, so that the few strongest columns stand in."""
    searches: list[CombinationSearch] = []
    lassos: list[LassoFit] = []

    @property
    def terms(self) -> list[Term]:
        return [term for preparation in self.preparations for term in preparation.terms]

    def matrix(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        """`values` has a column for each of `terms`."""
        parts = np.split(values, np.cumsum([len(one.terms) for one in self.preparations])[:-1], axis=1)
        return np.hstack(
            [one.apply(part, batches) for one, part in zip(self.preparations, parts, strict=True)]
        )


class Predicted(Plain):
    """What a pipeline says of some rows."""

    risks: Floats
    """A column for the event, or one for each class."""
    is_high_risk: Floats
    """Likewise. With classes, the likeliest."""
    is_above_typical: Floats
    """Likewise, at the typical risk in place of the threshold."""
    event_probabilities: Floats
    """A column for each evaluation time."""
    pooled: Floats
    """From a model of parts, for each kind of part and each class: their count, votes and mean risk."""

    def __getitem__(self, rows: np.ndarray) -> Predicted:
        return Predicted(**{name: array[rows] for name, array in self})

    @classmethod
    def joined(cls, parts: list[Predicted]) -> Predicted:
        return cls(
            **{name: np.concatenate([getattr(one, name) for one in parts]) for name in cls.model_fields}
        )


class Pipeline(Plain):
    design: Design
    parameters: dict[str, Any]
    """The learner's, after tuning."""
    predictor: Predictor
    calibrators: list[Calibrator]
    threshold: float | None
    """A risk at or above it is high. There is none with several classes."""
    typical_risk: float | None = None
    """The training prevalence, or for time to event the median risk. It is the threshold unless one is set."""
    evaluation_times: list[float]
    density_fits: list[DensityFit] = []

    def risks(self, matrix: np.ndarray) -> np.ndarray:
        return recalibrated(self.predictor.risks(matrix), self.calibrators)

    def predict(self, matrix: np.ndarray) -> Predicted:
        risks = self.risks(matrix)
        likeliest = np.eye(risks.shape[1])[risks.argmax(axis=1)]
        return Predicted(
            risks=risks,
            is_high_risk=likeliest if self.threshold is None else risks >= self.threshold,
            is_above_typical=likeliest if self.typical_risk is None else risks >= self.typical_risk,
            event_probabilities=self.predictor.event_probabilities(matrix, self.evaluation_times),
            pooled=np.empty((len(matrix), 0)),
        )
