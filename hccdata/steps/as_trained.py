"""Makes sure that a model is given its variables as it learnt them: in the same units and spellings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from hccdata.clinical.cells import plain
from hccdata.clinical.pooling import is_same_kind, kind_of
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.models.training_set import features_of
from hccdata.steps import feature_sets
from hccdata.store.schema import FeatureVersion, Snapshot
from hccdata.store.store import Store
from hccdata.workspace.study import CLINICAL

if TYPE_CHECKING:
    from hccdata.steps.model_record import ModelRecord


def as_trained(
    store: Store,
    cohort: str,
    rows: pl.DataFrame,
    snapshots: Mapping[str, Snapshot],
    record: ModelRecord,
    is_comparator: bool,
) -> pl.DataFrame:
    """`rows`, from these snapshots, with the feature columns of the model's training set.

    A comparator gets only those that it reads. A model of parts reads none.
    """
    if record.is_pooled:
        return rows
    trained, given = features_of(store.read_table(record.training_set)), features_of(rows)
    if is_comparator:
        trained = trained.drop(set(trained.columns) - {term.column for term in record.leading.design.terms})
    trained_units, units = {}, {}
    if CLINICAL in snapshots:
        [version] = store.catalog.rows(FeatureVersion, id=record.features[CLINICAL].feature_version)
        trained_units = {name: unit for name, _, unit, *_ in version.definition["columns"]}
        units = {column.name: column.unit for column in feature_sets.columns_of(store, snapshots[CLINICAL])}
    _check_absent(cohort, trained, given, record)
    names, columns = set(given.columns), []
    for learnt in trained:
        name = learnt.name
        if name not in names or not (given[name].count() and learnt.count()):
            columns.append(learnt.clear(rows.height))
            continue
        kinds = kind_of(learnt, trained_units.get(name)), kind_of(given[name], units.get(name))
        if not is_same_kind(*kinds):
            raise DefinitionError(
                f'The model learnt "{name}" as {kinds[0]}, but in "{cohort}" it is {kinds[1]}. '
                "Make them alike with `unit:`, `values:` or an `sql` expression."
            )
        columns.append(_respelt(cohort, given[name], learnt) if learnt.dtype == pl.String else given[name])
    return rows.drop(given.columns).hstack(columns)


def _check_absent(cohort: str, trained: pl.DataFrame, given: pl.DataFrame, record: ModelRecord) -> None:
    """A phase that nobody here has is a gap like any other, while the feature set has another phase."""
    names = set(given.columns)
    present = (
        {_without_phase(name) for name in names} if record.settings().missing_phases == "gaps" else set()
    )
    shared = {name.partition(".")[0] for name in trained.columns if name in names}
    absent = [
        one.name
        for one in trained
        if one.count() and one.name not in names
        if _without_phase(one.name) not in present or one.name.partition(".")[0] not in shared
    ]
    if absent:
        raise DefinitionError(
            f'The model needs {some_of(absent)}, which "{cohort}" lacks, or knows only after treatment. '
            "Use the training cohort's names for variables, features and phases."
        )


def _without_phase(column: str) -> tuple[str, ...]:
    feature_set, *parts = column.split(".")
    return (feature_set, *parts[1:]) if len(parts) > 1 else (column,)


def _respelt(cohort: str, given: pl.Series, learnt: pl.Series) -> pl.Series:
    known = learnt.drop_nulls().unique().sort()
    spelt = plain(given).replace_strict(
        dict(zip(plain(known), known, strict=True)), default=None, return_dtype=pl.String
    )
    if not spelt.count():
        raise DataError(
            f'The model learnt "{given.name}" as {some_of(known)}, but "{cohort}" has only '
            f"{some_of(given.drop_nulls().unique().sort())}. Translate them with `values:`."
        )
    return spelt.fill_null(given)
