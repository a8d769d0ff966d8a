"""Splits of rows into training and test. A patient's rows always stay together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from hccdata.errors import DefinitionError
from hccdata.models.sample import Sample
from hccdata.workspace.validation import Tuning, Validation


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    fold: int = 0

    @classmethod
    def testing(cls, is_tested: np.ndarray, repeat: int = 0, fold: int = 0) -> Split:
        return cls(np.flatnonzero(~is_tested), np.flatnonzero(is_tested), repeat, fold)


def outer_splits(sample: Sample, rows: pl.DataFrame, validation: Validation, seed: int) -> list[Split]:
    random = np.random.default_rng(seed)
    match validation.scheme:
        case "k_fold":
            repeats = range(validation.repeats)
            return [split for repeat in repeats for split in k_fold(sample, validation.folds, random, repeat)]
        case "holdout":
            return [_holdout(sample, validation.test_fraction, random)]
        case "leave_one_out":
            return _leave_one_out(sample, random)
        case "by_site":
            return _by_site(rows)
        case "by_date":
            return [_by_date(rows, validation)]


def inner_splits(sample: Sample, tuning: Tuning, seed: int) -> list[Split]:
    random = np.random.default_rng(seed)
    if tuning.test_fraction:
        return [_holdout(sample, tuning.test_fraction, random) for _ in range(tuning.folds)]
    return k_fold(sample, tuning.folds, random)


def k_fold(sample: Sample, folds: int, random: np.random.Generator, repeat: int = 0) -> list[Split]:
    fold_of = _places(sample, random)[sample.patients] % folds
    return [Split.testing(fold_of == fold, repeat, int(fold)) for fold in np.unique(fold_of)]


def patient_strata(sample: Sample) -> np.ndarray:
    """A patient with the event in any row counts as having it."""
    strata = np.full(sample.patients.max() + 1, np.iinfo(int).min)
    np.maximum.at(strata, sample.patients, sample.target.strata)
    return strata


def _places(sample: Sample, random: np.random.Generator) -> np.ndarray:
    """Each patient's place when shuffled and then ordered by outcome: dealing them out in turn stratifies."""
    strata = patient_strata(sample)
    return np.argsort(np.lexsort([random.random(len(strata)), strata]))


def _holdout(sample: Sample, fraction: float, random: np.random.Generator) -> Split:
    place = _places(sample, random)[sample.patients]
    return Split.testing(np.floor((place + 1) * fraction + 0.5) > np.floor(place * fraction + 0.5))


def _leave_one_out(sample: Sample, random: np.random.Generator) -> list[Split]:
    """One patient of each other outcome sits out as well, so that every fold trains on the same mix.

    Otherwise leaving out an event lowers the fold's prevalence and so its risks, and the pooled AUC is biased down.
    They are drawn by their weights for censoring, as the AUC counts the patients who are tested.
    """
    strata = patient_strata(sample)
    weights = np.bincount(sample.patients, sample.target.weight).clip(1e-9)
    chances = {stratum: weights * (strata == stratum) for stratum in np.unique(strata)}
    splits = []
    for patient, own in enumerate(strata):
        resting = [random.choice(len(one), p=one / one.sum()) for key, one in chances.items() if key != own]
        train = np.flatnonzero(~np.isin(sample.patients, [patient, *resting]))
        splits.append(Split(train, np.flatnonzero(sample.patients == patient), fold=patient))
    return splits


def _by_site(rows: pl.DataFrame) -> list[Split]:
    site = rows["cohort_site"]
    if site.has_nulls() or site.n_unique() < 2:
        raise DefinitionError(
            "key validation: by_site needs two or more sites, and one for every patient. "
            "Give each cohort a `site:`, and train on a cohort that is made `from:` them."
        )
    return [
        Split.testing((site == one).to_numpy(), fold=fold) for fold, one in enumerate(site.unique().sort())
    ]


def _by_date(rows: pl.DataFrame, validation: Validation) -> Split:
    if undated := rows["index_date"].null_count():
        raise DefinitionError(
            f"key validation: by_date needs a date for every patient, and {undated} rows have none. "
            "Name a column under `index_date:` in the cohort, and fill it."
        )
    dates = rows.select(pl.col("index_date").min().over("patient_id")).to_series()
    first_tested = validation.test_from or dates.sort()[int(len(dates) * (1 - validation.test_fraction))]
    split = Split.testing((dates >= first_tested).to_numpy())
    if not (split.train.size and split.test.size):
        raise DefinitionError(
            "key validation: all patients fall on one side of the date. Set test_from between their index dates."
        )
    return split
