"""A model that calls each of a patient's parts, and the patient from those calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hccdata.clinical.expressions import Expressions
from hccdata.errors import DefinitionError, some_of
from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.plain import Plain
from hccdata.models.predictors import as_shares
from hccdata.models.sample import Parts
from hccdata.workspace.parts import Decision

ROWS_AT_ONCE = 2000
LEAST_LEAD = 1e-6


class Pooled(NamedTuple):
    """What one model says of each patient's parts. The first three have a column per class, or one for the event."""

    counts: np.ndarray
    votes: np.ndarray
    """How many were called so. NaN for a class that the model does not know, like `risks`."""
    risks: np.ndarray
    event_probabilities: np.ndarray


class PartModel(Plain):
    pipeline: Pipeline
    classes: tuple[str, ...]
    """Those that it tells apart. Of just two, the pipeline gives the risk of the first."""

    def pool(self, parts: Parts, batches: np.ndarray | None, classes: tuple[str, ...]) -> Pooled:
        """A patient with no parts, like any gap, is given the typical one. It has no vote."""
        design, counts = self.pipeline.design, parts.counts
        values, owners = parts.stacked(design.terms)
        # ComBat estimates a new site from all its rows together.
        step = ROWS_AT_ONCE if batches is None else len(values)
        predicted = Predicted.joined(
            [
                self.pipeline.predict(design.matrix(chunk, None if batches is None else batches[owners]))
                for chunk in np.split(values, range(step, len(values), step))
            ]
        )
        starts, sizes = np.searchsorted(owners, range(len(counts))), np.bincount(owners)[:, None]
        called, risks, probabilities = (
            np.add.reduceat(one, starts)
            for one in (predicted.is_high_risk, predicted.risks, predicted.event_probabilities)
        )
        # Where too few training patients had this part, nothing was learnt, and nothing is called.
        counts = counts[:, None] * bool(design.terms)
        votes = self._by_class(called * (counts > 0), counts, classes)
        risks = self._by_class(risks / sizes, 1, classes)
        return Pooled(np.broadcast_to(counts, votes.shape), votes, risks, probabilities / sizes)

    def _by_class(self, values: np.ndarray, total: Any, classes: tuple[str, ...]) -> np.ndarray:
        if not classes:
            return values
        known = np.hstack([values, total - values]) if len(self.classes) == 2 else values
        spread = np.full((len(values), len(classes)), np.nan)
        spread[:, [classes.index(name) for name in self.classes]] = known
        return spread


class PooledPipeline(Plain):
    """Without a decision there is one part, whose votes give a patient's class, or whose mean risk is theirs."""

    parts: dict[str, PartModel]
    classes: tuple[str, ...]
    decision: Decision | None

    @property
    def leading(self) -> Pipeline:
        """The first part's, whose threshold and evaluation times are the model's."""
        return next(iter(self.parts.values())).pipeline

    def predict(self, parts: Mapping[str, Parts], batches: np.ndarray | None) -> Predicted:
        pooled = {name: one.pool(parts[name], batches, self.classes) for name, one in self.parts.items()}
        first = next(iter(pooled.values()))
        if self.classes:
            called = (
                self._decided(self.decision, pooled) if self.decision else by_vote(first.votes, first.risks)
            )
            is_called = is_above_typical = np.eye(len(self.classes))[called]
            risks = _favouring(_mean_risks(list(pooled.values())), is_called)
        else:
            risks = first.risks
            is_called, is_above_typical = risks >= self.leading.threshold, risks >= self.leading.typical_risk
        return Predicted(
            risks=risks,
            is_high_risk=is_called,
            is_above_typical=is_above_typical,
            event_probabilities=first.event_probabilities,
            pooled=np.stack([np.dstack(one[:3]) for one in pooled.values()], axis=1),
        )

    def _decided(self, decision: Decision, pooled: Mapping[str, Pooled]) -> np.ndarray:
        values = {}
        for name, value in decision.values.items():
            counts, votes, risks = (
                one[:, self.classes.index(value.of_class)] for one in pooled[value.part][:3]
            )
            found = risks if value.mean_probability else 100 * votes / np.maximum(counts, 1)
            values[name] = np.where(counts > 0, found, np.nan)
        return decide(decision, pl.DataFrame(values).fill_nan(None), self.classes)


def by_vote(votes: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """The class with the most votes. A tie goes to the higher mean probability, and then to the first."""
    return np.where(votes == np.nanmax(votes, axis=1, keepdims=True), risks, -1).argmax(axis=1)


def decide(decision: Decision, values: pl.DataFrame, classes: tuple[str, ...]) -> np.ndarray:
    """Each row's position in `classes`."""
    called = Expressions().compute(decision.sql, values).cast(pl.String).fill_null("null")
    if wrong := sorted(set(called) - set(classes)):
        raise DefinitionError(
            f"The decision's sql gives {some_of(wrong)} for some patients, where it must give one of "
            f"{some_of(classes)}. End it with an `else`; the values of a part that a patient lacks are null."
        )
    return called.cast(pl.Enum(classes)).to_physical().to_numpy()


def _mean_risks(pooled: list[Pooled]) -> np.ndarray:
    """Over the parts that a patient has, and if possible only over those whose model knows every class."""
    complete = [one for one in pooled if not np.isnan(one.risks).any()] or pooled
    weights = np.array([one.counts > 0 for one in complete])
    weights |= ~weights.any(axis=0)
    return as_shares((weights * np.nan_to_num([one.risks for one in complete])).sum(axis=0))


def _favouring(risks: np.ndarray, is_called: np.ndarray) -> np.ndarray:
    """Moves probabilities just far enough that the class which is called is the likeliest, as in any model."""
    rival, own = (risks * (1 - is_called)).max(axis=1), (risks * is_called).sum(axis=1)
    return as_shares(risks + is_called * np.maximum(rival - own + LEAST_LEAD, 0)[:, None])
