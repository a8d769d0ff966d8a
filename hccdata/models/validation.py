"""Validates every candidate of a study on the same splits, chooses one for each horizon, and fits the models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from operator import call
from typing import Any

import numpy as np
import polars as pl

from hccdata.models.candidate import Candidate
from hccdata.models.evaluation import PAPER_LABELS, Evaluation
from hccdata.models.explanation import selections
from hccdata.models.fold_runs import Checkpoint, FoldRun, Outcome, run_all
from hccdata.models.part_tables import vote_rows
from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.plan import Plan, plans_of
from hccdata.models.pooled import PooledPipeline
from hccdata.models.prediction_tables import probability_rows, risk_rows
from hccdata.models.subgroups import subgroups_of
from hccdata.parallel.executor import Executor, map_all
from hccdata.workspace.durations import describe
from hccdata.workspace.study import Study

INNER_CHECK = "inner_check"


@dataclass(frozen=True)
class Trained:
    """One candidate at one horizon. Its tables lack only the keys that the store gives them."""

    candidate: Candidate
    plan: Plan
    pipeline: Pipeline | PooledPipeline
    is_chosen: bool
    predictions: pl.DataFrame
    event_probabilities: pl.DataFrame
    part_votes: pl.DataFrame
    selections: list[dict[str, Any]]
    attributions: list[dict[str, Any]]
    metrics: list[dict[str, Any]] = field(default_factory=list)


def train(
    rows: pl.DataFrame,
    study: Study,
    executor: Executor,
    checkpoint: Checkpoint | None = None,
    subgroups: Mapping[str, np.ndarray] | None = None,
    label: str = "the study",
    second_reading: pl.DataFrame | None = None,
    parts: Mapping[str, pl.DataFrame] | None = None,
) -> list[Trained]:
    """`subgroups` are masks over `rows`; `label` is how errors name the study's file."""
    checkpoint = {} if checkpoint is None else checkpoint
    plans, subgroups = plans_of(rows, study, label, second_reading, parts), dict(subgroups or {})
    if skipped := sorted(set(study.horizons) - {plan.sample.target.horizon_days for plan in plans}):
        executor.note(
            f"{label}: follow-up is too short, or events too few, for {', '.join(map(describe, skipped))}."
        )
    if study.treatment in rows.columns:
        subgroups |= subgroups_of(rows, rows.select(study.treatment))
    runs = [plan.runs() for plan in plans]
    finished = run_all([run for of_plan in runs for run in of_plan], executor, checkpoint, label)
    validated = [
        one
        for plan, of_plan in zip(plans, runs, strict=True)
        for one in _Results(plan, rows, subgroups, islice(finished, len(of_plan))).models()
    ]
    metrics = map_all(executor, call, [partial(_metrics, one) for _, one in validated], "Measuring")
    return [replace(model, metrics=measured) for (model, _), measured in zip(validated, metrics, strict=True)]


class _Results:
    """What the candidates of one plan did on its splits."""

    def __init__(
        self,
        plan: Plan,
        rows: pl.DataFrame,
        subgroups: Mapping[str, np.ndarray],
        finished: Iterable[tuple[FoldRun, dict[str, Outcome]]],
    ) -> None:
        self._plan, self._rows, self._subgroups = plan, rows, subgroups
        self._stored: dict[str, Any] = {}
        self._honest: dict[str, list[Outcome]] = defaultdict(list)
        self._in_paper_order: dict[str, list[Outcome]] = defaultdict(list)
        for run, outcomes in finished:
            for name, outcome in outcomes.items():
                if outcome.stored:
                    self._stored[name] = outcome.stored
                if outcome.predicted:
                    (self._in_paper_order if run.is_paper_order else self._honest)[name].append(outcome)

    def models(self) -> list[tuple[Trained, dict[str, Evaluation]]]:
        """Each with its evaluations by estimate, the honest one first."""
        winner = max(self._plan.contestants, key=self._merit)
        return [self._model(candidate, candidate is winner) for candidate in self._plan.candidates]

    def _merit(self, candidate: Candidate) -> float:
        """Held-out patients have no say in which model is stored."""
        outcomes = self._honest[candidate.name]
        if self._plan.study.validation.is_held_out:
            return outcomes[0].inner_score or 0.0
        return self._evaluation(outcomes, [candidate]).discrimination()

    def _model(self, candidate: Candidate, is_chosen: bool) -> tuple[Trained, dict[str, Evaluation]]:
        plan, stored, own = self._plan, self._stored[candidate.name], self._honest[candidate.name]
        was_picked_by_result = (
            is_chosen and len(plan.contestants) > 1 and not plan.study.validation.is_held_out
        )
        reported = self._winners_of_folds() if was_picked_by_result else own
        evaluations = {
            plan.estimate: self._evaluation(
                reported, plan.contestants if was_picked_by_result else [candidate]
            )
        }
        if plan.study.paper_labels and not plan.sample.target.drops_censored:
            honest = evaluations[plan.estimate]
            evaluations[PAPER_LABELS] = replace(
                honest, target=replace(honest.target, drops_censored=True), subgroups={}
            )
        if was_picked_by_result:
            evaluations["as_candidate"] = self._evaluation(own, [candidate])
        if plan.study.paper_order:
            evaluations["paper_order"] = self._evaluation(self._in_paper_order[candidate.name], [candidate])
        if stored.inner_check:
            trained_on = plan.sample[plan.splits[0].train]
            evaluations[INNER_CHECK] = stored.inner_check.evaluation(
                trained_on, plan.study, plan.evaluation_times
            )
        keys, predicted = self._keys(), _predicted(reported)
        model = Trained(
            candidate,
            plan,
            stored.pipeline,
            is_chosen,
            risk_rows(keys, predicted, plan.sample.target.classes),
            probability_rows(keys, predicted, plan.evaluation_times),
            vote_rows(keys, _predicted(own), stored.pipeline),
            selections(stored.pipeline, [outcome.selected for outcome in own]),
            [{"feature": feature, "importance": value} for feature, value in stored.attributions.items()],
        )
        return model, evaluations

    def _winners_of_folds(self) -> list[Outcome]:
        """The best of many is flattered by luck. So the choice is validated too: each fold makes it afresh."""
        by_fold = zip(*(self._honest[candidate.name] for candidate in self._plan.contestants), strict=True)
        return [max(outcomes, key=lambda outcome: outcome.inner_score or 0.0) for outcomes in by_fold]

    def _keys(self) -> pl.DataFrame:
        splits = self._plan.splits
        sizes = [len(split.test) for split in splits]
        return self._rows.select("patient_id", "lesion")[self._tested()].with_columns(
            repeat=np.repeat([split.repeat for split in splits], sizes),
            fold=np.repeat([split.fold for split in splits], sizes),
            estimate=pl.lit(self._plan.estimate),
        )

    def _tested(self) -> np.ndarray:
        return np.concatenate([split.test for split in self._plan.splits])

    def _evaluation(self, outcomes: list[Outcome], candidates: list[Candidate]) -> Evaluation:
        plan, predicted = self._plan, _predicted(outcomes)
        # Every repeat tests the same rows, in its own order.
        of_splits = [[*split.test, *one.companions] for split, one in zip(plan.splits, outcomes, strict=True)]
        tested = np.concatenate(of_splits).reshape(plan.splits[-1].repeat + 1, -1)
        rows, profiles = np.sort(tested[0]), plan.profiles([one.representation for one in candidates])
        return Evaluation(
            plan.sample.target[rows],
            plan.sample.patients[rows],
            [predicted[repeat * len(rows) + np.argsort(order)] for repeat, order in enumerate(tested)],
            plan.evaluation_times,
            plan.study.validation,
            is_refitted=not plan.study.validation.is_held_out,
            subgroups={name: members[rows] for name, members in self._subgroups.items()},
            profiles=None if profiles is None else profiles[rows],
        )


def _predicted(outcomes: list[Outcome]) -> Predicted:
    found = [outcome.predicted for outcome in outcomes if outcome.predicted]
    if len({one.pooled.shape[1:] for one in found}) > 1:
        # The folds' winners pooled different parts.
        found = [one.model_copy(update={"pooled": one.risks[:, :0]}) for one in found]
    return Predicted.joined(found)


def _metrics(evaluations: dict[str, Evaluation]) -> list[dict[str, Any]]:
    """Of an optimistic estimate, only the headline."""
    return [
        row | {"estimate": estimate}
        for position, (estimate, evaluation) in enumerate(evaluations.items())
        for row in (
            evaluation.metrics()
            if not position or estimate in (PAPER_LABELS, INNER_CHECK)
            else evaluation.headline()
        )
    ]
