"""Finds variables that give away the outcome: they match it more closely than anything known beforehand could."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import special, stats

from hccdata.errors import HccdataError
from hccdata.models.guards import to_acknowledge
from hccdata.models.target import Target
from hccdata.stats.discrimination import auc, c_index
from hccdata.workspace.study import Study

# The concordance from which a variable is a restatement. Measurements come closer honestly than categories do.
TELLING_FOR_CATEGORIES, TELLING_FOR_NUMBERS = 0.97, 0.99
# The chance that any of a study's variables is that close by luck must be below this.
LUCK = 1e-3
# One value gives the outcome away when nearly all who have it have the event, and they are most of the events.
ONE_SIDED_PURITY, ONE_SIDED_COVERAGE, ONE_SIDED_LUCK = 0.95, 0.5, 1e-15
MOST_CODES, ROWS_PER_CATEGORY, FEWEST_TIMED_EVENTS = 6, 5, 10
MOST_LISTED = 10


def check_leaks(rows: pl.DataFrame, variables: list[str], study: Study, label: str) -> None:
    """`variables` are the columns that people wrote down. Those computed from pixels cannot know an outcome."""
    target = Target.of(rows)
    outcomes = target.each_class()
    if target.time is not None:
        outcomes += [target.at(horizon) for horizon in study.horizons]
    found = {
        column.name: why
        for column in map(rows.get_column, variables)
        if column.name not in study.acknowledge
        and (why := next(_evidence(column, target, outcomes, LUCK / len(variables)), None))
    }
    if found:
        listed = list(found.items())[:MOST_LISTED]
        causes = " ".join(f'"{name}" gives away "{study.outcome}": {why}.' for name, why in listed)
        raise HccdataError(
            f"{causes} Take it out of the cohort, or mark it `known: after_treatment`. "
            + to_acknowledge([name for name, _ in listed], label)
        )


def _evidence(column: pl.Series, target: Target, outcomes: list[Target], luck: float) -> Iterator[str]:
    numbers = None if column.dtype == pl.String else column.cast(pl.Float64).fill_nan(None)
    column = column if numbers is None else numbers
    is_given = column.is_not_null().to_numpy()
    is_categorical = column.n_unique() <= (len(column) / ROWS_PER_CATEGORY if numbers is None else MOST_CODES)
    for outcome in outcomes:
        known = outcome.weight > 0
        event = outcome.label[known]
        if not is_given.all() and _restates(event, is_given[known], TELLING_FOR_CATEGORIES, luck):
            yield "whether it is filled in tells the outcome"
        if is_categorical:
            yield from _telling_categories(column.filter(known), event, luck)
        elif numbers is not None:
            values = numbers.to_numpy()[known & is_given]
            if _restates(outcome.label[known & is_given], values, TELLING_FOR_NUMBERS, luck):
                yield "one cut-off separates the outcomes almost perfectly"
    if (
        numbers is not None
        and target.time is not None
        and target.event[is_given].sum() >= FEWEST_TIMED_EVENTS
    ):
        concordance = c_index(target.time[is_given], target.event[is_given], numbers.to_numpy()[is_given])
        if max(concordance, 1 - concordance) >= TELLING_FOR_CATEGORIES:
            yield "it orders patients as their times to the event do"


def _telling_categories(column: pl.Series, event: np.ndarray, luck: float) -> Iterator[str]:
    event = event[column.is_not_null().to_numpy()]
    names, category = np.unique(column.drop_nulls().to_numpy(), return_inverse=True)
    sizes, events = np.bincount(category), np.bincount(category, event)
    # Each further category is a further chance to fit by luck.
    if _restates(
        event, (events / sizes)[category], TELLING_FOR_CATEGORIES, luck / 2.0 ** min(len(names) - 2, 100)
    ):
        yield "its values sort patients by outcome almost without exception"
    for name, size, count in zip(names, sizes, events, strict=True):
        is_telling = count >= ONE_SIDED_PURITY * size and count >= ONE_SIDED_COVERAGE * event.sum()
        if is_telling and stats.hypergeom.sf(count - 1, len(event), event.sum(), size) < ONE_SIDED_LUCK:
            yield f'{count:.0f} of the {size} rows with "{name}" have the event'


def _restates(event: np.ndarray, values: np.ndarray, telling: float, luck: float) -> bool:
    if event.all() or not event.any():
        return False
    concordance = 0.5 + abs(auc(event, values) - 0.5)
    # Among all ways to deal out the events, those that come this close: any few rows may be exceptions.
    exceptions = int((1 - concordance) * len(event))
    ways = np.log(2) + _log_choose(len(event), exceptions) - _log_choose(len(event), event.sum())
    return bool(concordance >= telling and ways < np.log(luck))


def _log_choose(count: int, chosen: int) -> float:
    return -np.log(count + 1) - special.betaln(count - chosen + 1, chosen + 1)
