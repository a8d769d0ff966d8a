"""What a study will fit, checked against its training set before any of it starts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hccdata.errors import DefinitionError, HccdataError
from hccdata.models.candidate import Candidate
from hccdata.models.evaluation import usual_times
from hccdata.models.fold_runs import FoldRun
from hccdata.models.guards import lack_of_events
from hccdata.models.learners.registry import learners_for
from hccdata.models.parts import check_parameters, parts_of, pooled_representations
from hccdata.models.representations import Representation, representations_of, sharing_work
from hccdata.models.sample import (
    GROUPING_COLUMNS,
    Sample,
    batches_of,
    patients_of,
    readings_of,
    terms_of,
    values_of,
)
from hccdata.models.scaling import informative_columns
from hccdata.models.search import Space
from hccdata.models.splits import Split, outer_splits
from hccdata.models.target import Target
from hccdata.models.training_set import features_of
from hccdata.workspace.durations import describe
from hccdata.workspace.selection import Combinations
from hccdata.workspace.study import Study


@dataclass(frozen=True)
class Plan:
    """One horizon of a study."""

    sample: Sample
    study: Study
    candidates: list[Candidate]
    splits: list[Split]
    evaluation_times: list[float]

    @property
    def contestants(self) -> list[Candidate]:
        final = self.study.final_representation
        return [
            candidate
            for candidate in self.candidates
            if not candidate.representation.is_comparator
            and final in (None, candidate.representation.name, *candidate.representation.stands_for)
        ]

    @property
    def estimate(self) -> str:
        return "holdout" if self.study.validation.is_held_out else "cross_validation"

    @property
    def held_out(self) -> np.ndarray:
        """The rows that the stored models never see."""
        return self.splits[0].test if self.study.validation.is_held_out else np.empty(0, int)

    def profiles(self, representations: list[Representation]) -> np.ndarray | None:
        """Numbers that rows with the same features share, where pooling folds would rank such rows backwards.

        No model tells two such patients apart. Their risks differ only as each one's fold learnt from the other's
        outcome, which matters when nothing else differs between folds, or when nearly all patients have doubles.
        """
        terms = {term for one in representations for block in one.blocks for term in block.terms}
        is_treatment = {term.column for term in terms} == {self.study.treatment}
        is_pooled = any(one.parts for one in representations)
        if is_pooled or not (is_treatment or self.study.validation.scheme == "leave_one_out"):
            return None
        values = self.sample.values[:, [term in terms for term in self.sample.terms]]
        return np.unique([row.tobytes() for row in np.nan_to_num(values, nan=np.inf)], return_inverse=True)[1]

    def runs(self) -> list[FoldRun]:
        """Each candidate's runs come in the order of the splits."""
        is_held_out, is_contest = self.study.validation.is_held_out, len(self.contestants) > 1
        everyone, runs = Split.testing(np.zeros(len(self.sample), bool)), []
        for group in sharing_work(list(dict.fromkeys(one.representation for one in self.candidates))):
            needed = {term for one in group for block in one.blocks for term in block.terms}
            sample = self.sample.with_columns(np.flatnonzero([term in needed for term in self.sample.terms]))
            sample = replace(sample, parts={name: sample.parts[name] for one in group for name in one.parts})
            candidates = [candidate for candidate in self.candidates if candidate.representation in group]
            run = FoldRun(sample, self.study, self.evaluation_times, candidates, everyone)
            if not is_held_out:
                runs.append(replace(run, is_stored=True))
            runs += [
                replace(run, split=one, is_stored=is_held_out, is_contest=is_contest) for one in self.splits
            ]
            if self.study.paper_order:
                runs += [replace(run, split=split, is_paper_order=True) for split in self.splits]
        return runs


def plans_of(
    rows: pl.DataFrame,
    study: Study,
    label: str,
    second: pl.DataFrame | None = None,
    parts: Mapping[str, pl.DataFrame] | None = None,
) -> list[Plan]:
    """One for each horizon, or for each that the follow-up supports."""
    terms = terms_of(features_of(rows))
    horizons: list[float | None] = [*sorted(set(study.horizons))] or [None]
    target = Target.of(rows, horizons[0], study.censoring)
    sample = Sample(values_of(rows, terms), terms, target, patients_of(rows), batches_of(rows, study))
    sample = replace(sample, parts=parts_of(rows, parts or {}, study))
    if second is not None:
        sample = replace(sample, readings=readings_of(sample, second))
    if not informative_columns(sample).size:
        raise HccdataError("no feature varies among the training patients. Add features to the study.")
    try:
        _check_settings(study, target, rows)
        learners, representations = learners_for(study, target), representations_of(terms, study)
        representations += pooled_representations(sample, study)
        samples = [replace(sample, target=target.at(horizon)) for horizon in horizons]
        splits = [outer_splits(one, rows, study.validation, study.seed) for one in samples]
    except DefinitionError as error:
        raise DefinitionError(f"{label}, {error}") from None
    spaces = [Space.of(learner, study, label) for learner in learners]
    check_parameters(study, target, label)
    candidates = [Candidate(representation, space) for representation in representations for space in spaces]
    times = (sorted(set(study.evaluate_at)) or usual_times(target)) if target.is_survival else []
    plans = [Plan(one, study, candidates, its, times) for one, its in zip(samples, splits, strict=True)]
    return _supported(plans, label)


def _supported(plans: list[Plan], label: str) -> list[Plan]:
    lacks = [lack_of_events(plan.sample, plan.splits, plan.study, label) for plan in plans]
    if any(lacks) and (all(lacks) or not plans[0].study.skip_unsupported_horizons):
        raise HccdataError(next(filter(None, lacks)))
    return [plan for plan, lack in zip(plans, lacks, strict=True) if not lack]


def _check_settings(study: Study, target: Target, rows: pl.DataFrame) -> None:
    """A setting that cannot apply to the outcome is refused, never ignored."""
    if target.time is None:
        idle, why = (
            ["horizons", "evaluate_at", "censoring", *["threshold"] * bool(target.classes)],
            "Remove it",
        )
        kind = "has several classes" if target.classes else "has no time"
    else:
        idle = ["oversampling", "calibration", "threshold", "censoring"] if target.is_survival else []
        kind, why = "is modelled as time to event", 'Remove it, or add "horizons"'
    for key in idle:
        if getattr(study, key) != Study.model_fields[key].default:
            raise DefinitionError(f'key {key}: it does not apply, since "{study.outcome}" {kind}. {why}.')
    if target.is_survival and any(
        isinstance(one, Combinations) for chain in study.selection.values() for one in chain
    ):
        raise DefinitionError(
            f'key selection: combinations does not apply, since "{study.outcome}" {kind}. {why}.'
        )
    for key in ["horizons"] * (not study.skip_unsupported_horizons) + ["evaluate_at"]:
        if beyond := [days for days in getattr(study, key) if not target.at(days).is_followed]:
            raise DefinitionError(
                f"key {key}: no patient was followed for {describe(min(beyond))}. The longest follow-up is "
                f"{rows['time_days'].to_numpy().max():.0f} days; choose a time well within it."
            )
    if study.combat and rows[GROUPING_COLUMNS[study.combat.by]].n_unique() < 2:
        raise DefinitionError(
            f"key combat: the training patients do not differ by {study.combat.by}, so there is nothing to "
            "harmonise. Remove it, or train on a cohort that spans several."
        )
