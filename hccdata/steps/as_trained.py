"""Makes sure that a model is given its variables as it learnt them: in the same units, spellings and meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from hccdata.clinical.cells import plain
from hccdata.clinical.expressions import Expressions
from hccdata.clinical.pooling import is_same_kind, kind_of
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.models.cutoffs import ABOVE
from hccdata.models.training_set import features_of
from hccdata.steps import feature_sets
from hccdata.steps.context import Context
from hccdata.store.schema import Snapshot
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.study import CLINICAL

if TYPE_CHECKING:
    from hccdata.models.training_summary import TrainingSummary
    from hccdata.steps.model_record import ModelRecord

_TYPES: dict[str | None, type[pl.DataType]] = {"text": pl.String, "yes/no": pl.Boolean}


def as_trained(
    context: Context,
    cohort: str,
    rows: pl.DataFrame,
    snapshots: Mapping[str, Snapshot],
    record: ModelRecord,
    summary: TrainingSummary,
) -> pl.DataFrame:
    """`rows`, from these snapshots, with the feature columns of the model's training set.

    Those that the model does not read may be absent or of another kind. A model of parts reads none.
    """
    if not (read := summary.distributions.keys() & summary.kinds.keys()):
        return rows
    given = {column.name: column for column in features_of(rows)}
    described = feature_sets.columns_of(context.store, snapshots[CLINICAL]) if CLINICAL in snapshots else []
    units, columns = {column.name: column.unit for column in described}, []
    _check_absent(cohort, summary, set(given), record)
    for name, learnt in summary.kinds.items():
        if name not in given or not (given[name].count() and learnt):
            columns.append(pl.Series(name, dtype=_TYPES.get(learnt, pl.Float64)).clear(rows.height))
        elif name not in read:
            columns.append(given[name])
        elif not is_same_kind(learnt, kind := kind_of(given[name], units.get(name))):
            raise DefinitionError(
                f'The model learnt "{name}" as {learnt}, but in "{cohort}" it is {kind}. '
                "Make them alike with `unit:`, `values:` or an `sql` expression."
            )
        else:
            known = pl.Series(list(summary.distributions[name].categories), dtype=pl.String)
            columns.append(_respelt(cohort, given[name], known) if kind == "text" else given[name])
    return rows.drop(*given).hstack(columns)


def expressions_of(workspace: WorkspaceFolder, cohort: str) -> dict[str, str]:
    """The SQL of a cohort's computed variables. For one that is drawn from others, where these agree."""
    definition, found = workspace.cohort(cohort), defaultdict(set)
    for source in definition.drawn_from:
        for name, sql in expressions_of(workspace, source).items():
            found[name].add(sql)
    for table in definition.clinical:
        for name, variable in table.variables.items():
            found[name].update([" ".join(variable.sql.split())] if variable.sql else [])
    return {name: min(written) for name, written in sorted(found.items()) if len(written) == 1}


def check_expressions(context: Context, cohort: str, study: str, record: ModelRecord) -> None:
    """Refuses a variable that is computed from the same others as in training, but in another way."""
    from hccdata.models.guards import to_acknowledge

    workspace, sql = context.workspace, Expressions()
    learnt = record.features[CLINICAL].expressions if CLINICAL in record.features else {}
    written = expressions_of(workspace, cohort)
    read = {term.column.partition(ABOVE)[0] for one in record.pipelines for term in one.design.terms}
    waiting = sorted(read & learnt.keys() & written.keys())
    for name in waiting:
        inputs = sql.names_in(learnt[name])
        waiting += [
            one
            for one in sorted(learnt.keys() & written.keys())
            if one.lower() in inputs and one not in waiting
        ]
        is_same = learnt[name].replace(" ", "").lower() == written[name].replace(" ", "").lower()
        if (
            not is_same
            and inputs == sql.names_in(written[name])
            and name not in workspace.study(study).acknowledge
        ):
            raise DefinitionError(
                f'The model learnt "{name}" as `{learnt[name]}`, but in "{cohort}" it is `{written[name]}`. Write it '
                f"as it was, or retrain. {to_acknowledge([name], workspace.label('studies', study))}"
            )


def _check_absent(cohort: str, summary: TrainingSummary, names: set[str], record: ModelRecord) -> None:
    """A phase that nobody here has is a gap like any other, while the feature set has another phase."""
    present = (
        {_without_phase(name) for name in names} if record.settings().missing_phases == "gaps" else set()
    )
    shared = {name.partition(".")[0] for name in summary.kinds if name in names}
    absent = [
        name
        for name in summary.distributions
        if name not in names
        if _without_phase(name) not in present or name.partition(".")[0] not in shared
    ]
    if absent:
        raise DefinitionError(
            f'The model needs {some_of(absent)}, which "{cohort}" lacks, or knows only after treatment. '
            "Use the training cohort's names for variables, features and phases."
        )


def _without_phase(column: str) -> tuple[str, ...]:
    feature_set, *parts = column.split(".")
    return (feature_set, *parts[1:]) if len(parts) > 1 else (column,)


def _respelt(cohort: str, given: pl.Series, known: pl.Series) -> pl.Series:
    spelt = plain(given).replace_strict(
        dict(zip(plain(known), known, strict=True)), default=None, return_dtype=pl.String
    )
    if not spelt.count():
        raise DataError(
            f'The model learnt "{given.name}" as {some_of(known)}, but "{cohort}" has only '
            f"{some_of(given.drop_nulls().unique().sort())}. Translate them with `values:`."
        )
    return spelt.fill_null(given)
