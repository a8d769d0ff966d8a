"""Methods that choose columns. Each sees the training rows of one fold and the columns of one feature set.

To add one, declare its settings in `workspace/selection.py` and register a function for them here.
"""

from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from hccdata.models.combinations import CombinationSearch, most_searched, search_combinations
from hccdata.models.forest import ForestSettings, permutation_importance
from hccdata.models.lasso import LassoFit, cross_validated_lasso
from hccdata.models.sample import Sample
from hccdata.models.splits import k_fold
from hccdata.models.target import Target, balanced
from hccdata.stats.cox import backward_aic, baseline_hazard, univariable_p_values
from hccdata.stats.icc import icc
from hccdata.workspace.selection import (
    BackwardAic,
    Combinations,
    ForestImportance,
    Icc,
    Keep,
    Lasso,
    Method,
    Univariable,
)

MOST_STEPWISE_COLUMNS = 30
FEWEST_PAIRS = 3


class Chosen(NamedTuple):
    columns: np.ndarray
    searches: list[CombinationSearch]
    lassos: tuple[LassoFit, ...] = ()


def select(chain: list[Method], sample: Sample, seed: int) -> Chosen:
    """The columns that pass every method in turn, perhaps none; with several classes, for any class."""
    passed, searches, lassos = [], [], list[LassoFit]()
    for target in sample.target.each_class():
        kept = np.arange(len(sample.terms))
        for method in chain:
            if kept.size and target.is_learnable:
                found = _choose(method, replace(sample.with_columns(kept), target=target), seed)
                if isinstance(found, Chosen):
                    searches += found.searches
                    lassos += found.lassos
                    found = found.columns
                kept = kept[found]
        passed.append(kept)
    return Chosen(np.unique(np.concatenate(passed)), searches, tuple(lassos))


def strengths(sample: Sample) -> np.ndarray:
    """Each column's covariance with the outcome, without its sign."""
    residuals = [target.weight * _residuals(target) for target in sample.target.each_class()]
    return np.abs(np.array(residuals) @ sample.values).max(axis=0)


def strongest(strength: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argsort(-strength, kind="stable")[:count])


@singledispatch
def _choose(method: Method, sample: Sample, seed: int) -> np.ndarray | Chosen:
    raise NotImplementedError(method.method)


@_choose.register
def _keep(method: Keep, sample: Sample, seed: int) -> np.ndarray:
    return np.arange(len(sample.terms))


@_choose.register
def _icc(method: Icc, sample: Sample, seed: int) -> np.ndarray:
    """A column with too few second readings cannot be judged, and stays."""
    if sample.readings is None:
        return np.arange(len(sample.terms))
    is_pair = np.isfinite(sample.readings).all(axis=1)
    agreement = icc(sample.readings[is_pair.any(axis=1)]) if is_pair.any() else np.nan
    return np.flatnonzero((is_pair.sum(axis=0) < FEWEST_PAIRS) | (agreement > method.above))


@_choose.register
def _lasso(method: Lasso, sample: Sample, seed: int) -> np.ndarray | Chosen:
    target, known = sample.target, sample.target.weight > 0
    rows = sample[known]
    if len(splits := k_fold(rows, method.folds, np.random.default_rng(seed))) < 2:
        return np.empty(0, int)
    weight = balanced(target.label, target.weight) if method.balanced else target.weight
    columns, values, penalty = cross_validated_lasso(
        rows.values, _residuals(target)[known], weight[known], splits
    )
    coefficients = {str(sample.terms[column]): value for column, value in zip(columns, values, strict=True)}
    return Chosen(columns, [], (LassoFit(penalty=penalty, coefficients=coefficients),))


@_choose.register
def _combinations(method: Combinations, sample: Sample, seed: int) -> Chosen:
    start, known = strongest(strengths(sample), most_searched(method.size)), sample.target.weight > 0
    search = search_combinations(sample.values[np.ix_(known, start)], sample.target.label[known], method)
    return Chosen(start[search.columns] if search.is_kept else start[:0], [search])


@_choose.register
def _univariable(method: Univariable, sample: Sample, seed: int) -> np.ndarray:
    """A variable stays whole if any of its categories passes."""
    passes = univariable_p_values(sample.values, *sample.target.time_and_event()) < method.p_below
    variables = _variables(sample)
    return np.flatnonzero(np.isin(variables, variables[passes]))


@_choose.register
def _backward_aic(method: BackwardAic, sample: Sample, seed: int) -> np.ndarray:
    start = strongest(strengths(sample), MOST_STEPWISE_COLUMNS)
    groups = _variables(sample)[start].tolist()
    return start[backward_aic(sample.values[:, start], *sample.target.time_and_event(), groups)]


@_choose.register
def _forest(method: ForestImportance, sample: Sample, seed: int) -> np.ndarray:
    settings = ForestSettings(trees=method.trees)
    time, event = sample.target.time_and_event()
    return strongest(
        permutation_importance(sample.values, time, event, settings, seed, method.forests), method.top
    )


def _variables(sample: Sample) -> np.ndarray:
    return np.unique([term.column for term in sample.terms], return_inverse=True)[1]


def _residuals(target: Target) -> np.ndarray:
    """Events observed less events expected of the average patient: for time to event, martingale residuals."""
    if not target.is_survival:
        return target.label - target.prevalence
    time, event = target.time_and_event()
    return event - baseline_hazard(np.zeros(len(time)), time, event).at(time)
