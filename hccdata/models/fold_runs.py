"""Runs candidates on folds through the fan-out, and keeps each result so that an interrupted study resumes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hccdata.digests import digest_of
from hccdata.errors import HccdataError
from hccdata.models.candidate import Candidate, Fitting
from hccdata.models.explanation import attributions
from hccdata.models.fold import Fold
from hccdata.models.pipeline import Pipeline, Predicted
from hccdata.models.plain import Plain
from hccdata.models.pooled import PooledPipeline
from hccdata.models.pooled_fitting import InnerCheck, PooledFitting, predict
from hccdata.models.sample import Sample
from hccdata.models.splits import Split
from hccdata.parallel.executor import Executor
from hccdata.parallel.forecast import Forecast
from hccdata.workspace.study import Study


class Checkpoint(Protocol):
    """Results of one study on one training set. A dictionary will do."""

    def get(self, key: str, /) -> bytes | None: ...

    def __setitem__(self, key: str, content: bytes, /) -> None: ...


class Stored(Plain):
    pipeline: Pipeline | PooledPipeline
    attributions: dict[str, float] = {}
    inner_check: InnerCheck | None = None


class Outcome(Plain):
    """What one candidate did on one split."""

    predicted: Predicted | None
    selected: list[str]
    inner_score: float | None
    stored: Stored | None
    companions: list[int] = []
    """In the paper's order synthetic rows are tested too, after the real ones: a real row with the outcome of each."""


class _Outcomes(Plain):
    by_candidate: dict[str, Outcome]


@dataclass(frozen=True)
class FoldRun:
    """The work of one worker: candidates that share fitted steps, on one split."""

    sample: Sample
    study: Study
    evaluation_times: list[float]
    candidates: list[Candidate]
    split: Split
    is_stored: bool = False
    is_contest: bool = False
    """Whether the training rows must choose among candidates."""
    is_paper_order: bool = False

    @property
    def key(self) -> str:
        names, split = [candidate.name for candidate in self.candidates], self.split
        horizon = self.sample.target.horizon_days
        return digest_of(horizon, names, split.repeat, split.fold, self.is_stored, self.is_paper_order)

    @property
    def kind(self) -> tuple[float | None, str]:
        """What runs that take about as long have in common."""
        return self.sample.target.horizon_days, self.candidates[0].name


def run_all(
    runs: list[FoldRun], executor: Executor, checkpoint: Checkpoint, label: str
) -> Iterator[tuple[FoldRun, dict[str, Outcome]]]:
    """Each run with its outcomes, by the candidates' names."""
    saved = {run.key: content for run in runs if (content := checkpoint.get(run.key))}
    if saved:
        executor.note(f"{label}: resuming, with {len(saved):,} of {len(runs):,} folds done.")
    # The kinds take turns, so that the first few runs tell how long all will take.
    missing = sorted((run for run in runs if run.key not in saved), key=_turn)
    forecast = Forecast([run.kind for run in missing])
    for done in executor.map(_run, missing, "Fitting folds") if missing else ():
        if done.error is not None:
            raise HccdataError(done.error)
        run, (worker, content) = missing[done.index], done.value
        saved[run.key] = checkpoint[run.key] = content
        if estimate := forecast.after(run.kind, worker):
            executor.note(f"{label}: estimated time {estimate}. If interrupted, the same command resumes.")
    return ((run, _Outcomes.model_validate_json(saved[run.key]).by_candidate) for run in runs)


def _turn(run: FoldRun) -> tuple[bool, int, int]:
    return run.is_stored, run.split.repeat, run.split.fold


def _run(run: FoldRun) -> tuple[int, bytes]:
    """The process that did it, and the outcomes."""
    everyone = Fold(run.sample, run.study, run.evaluation_times) if run.is_paper_order else None
    fold = Fold(
        run.sample[run.split.train],
        run.study,
        run.evaluation_times,
        everyone,
        run.split.test if everyone else (),
    )
    pooled = PooledFitting(fold)
    outcomes = {
        one.name: _pooled_outcome(run, pooled, one) if one.representation.parts else _outcome(run, fold, one)
        for one in run.candidates
    }
    return os.getpid(), _Outcomes(by_candidate=outcomes).model_dump_json().encode()


def _pooled_outcome(run: FoldRun, fitting: PooledFitting, candidate: Candidate) -> Outcome:
    pipeline, test = fitting.pipeline(candidate), run.split.test
    is_checked = run.is_contest or (run.is_stored and run.study.validation.is_held_out)
    check = fitting.inner_check(candidate) if is_checked else None
    return Outcome(
        predicted=predict(pipeline, run.sample[test]) if test.size else None,
        selected=[] if pipeline.decision else [str(term) for term in pipeline.leading.design.terms],
        inner_score=check.discrimination(fitting.fold.sample) if check else None,
        stored=Stored(pipeline=pipeline, inner_check=check) if run.is_stored else None,
    )


def _outcome(run: FoldRun, fold: Fold, candidate: Candidate) -> Outcome:
    fitting, representation, test = Fitting(candidate, fold), candidate.representation, run.split.test
    pipeline, stored = fitting.pipeline(), None
    if run.is_stored:
        importances = attributions(pipeline, fold.matrix(representation, fold.sample))
        stored = Stored(pipeline=pipeline, attributions=importances)
    added = fold.added(representation)
    is_tested = np.isin(added.companions, fold.tested)
    matrix = np.concatenate([fold.matrix(representation, run.sample, test), added.matrix[is_tested]])
    return Outcome(
        predicted=pipeline.predict(matrix) if test.size else None,
        companions=added.companions[is_tested].tolist(),
        selected=[str(term) for term in pipeline.design.terms],
        inner_score=fitting.inner_score() if run.is_contest and not representation.is_comparator else None,
        stored=stored,
    )
