"""The features that move each patient's score most."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from hccdata.models.pipeline import Pipeline
from hccdata.models.pooled import PooledPipeline
from hccdata.models.predictors import Hazards
from hccdata.models.sample import Parts, values_of
from hccdata.models.scaling import filled
from hccdata.models.shapley import shapley_values
from hccdata.models.training_summary import input_name

MOST_LISTED = 10
MOST_PARTS = 200
ROWS_AT_ONCE = 2000


class Prepared(NamedTuple):
    """A model, or that of one kind of part, with the rows as its learner sees them."""

    part: str | None
    pipeline: Pipeline
    classes: tuple[str, ...]
    matrix: np.ndarray
    owners: np.ndarray
    """The row of the training set that each belongs to."""


def prepared(
    rows: pl.DataFrame,
    parts: Mapping[str, Parts],
    batches: np.ndarray | None,
    pipeline: Pipeline | PooledPipeline,
    classes: tuple[str, ...],
) -> Iterator[Prepared]:
    if isinstance(pipeline, Pipeline):
        matrix = pipeline.design.matrix(values_of(rows, pipeline.design.terms), batches)
        yield Prepared(None, pipeline, classes, matrix, np.arange(rows.height))
        return
    for part, model in pipeline.parts.items():
        values, owners = _some_of(parts[part]).stacked(model.pipeline.design.terms)
        matrix = model.pipeline.design.matrix(values, None if batches is None else batches[owners])
        yield Prepared(part, model.pipeline, model.classes, matrix, owners)


def contribution_rows(rows: pl.DataFrame, inputs: pl.DataFrame, models: Iterable[Prepared]) -> pl.DataFrame:
    """Rows of `contributions`. `inputs` are the model's for `rows`."""
    found: dict[str | None, dict[str, np.ndarray]] = defaultdict(dict)
    for model in models:
        for name, shares in _by_class(*model).items():
            found[name] |= shares
    keys, columns = rows.select("patient_id", "lesion"), {column.name: column for column in inputs}
    leading = [
        _leading(keys, shares, columns).with_columns(pl.lit(name, pl.String).alias("class"))
        for name, shares in found.items()
        if shares
    ]
    return pl.concat(leading).sort("patient_id", "lesion", "class", "rank") if leading else keys.clear()


def _some_of(parts: Parts) -> Parts:
    """At equal steps through each patient's parts."""
    matrices = np.empty(len(parts.matrices), object)
    for row, matrix in enumerate(parts.matrices):
        matrices[row] = matrix[:: -(-len(matrix) // MOST_PARTS) or 1]
    return Parts(parts.terms, matrices)


def _by_class(
    part: str | None, pipeline: Pipeline, classes: tuple[str, ...], matrix: np.ndarray, owners: np.ndarray
) -> dict[str | None, dict[str, np.ndarray]]:
    """For each class and feature, the mean over each owner's rows. A variable's categories count as one feature."""
    predictor, starts = pipeline.predictor, np.flatnonzero(np.diff(owners, prepend=-1))
    horizon = predictor.horizon_days if isinstance(predictor, Hazards) else None
    matrix = filled(matrix) if isinstance(predictor, Hazards) or not predictor.takes_gaps else matrix
    chunks = np.split(matrix, range(ROWS_AT_ONCE, len(matrix), ROWS_AT_ONCE))
    found: dict[str | None, dict[str, np.ndarray]] = {}
    # A second scorer without classes is the competing event's.
    for name, scorer in zip(classes or [None], predictor.scorers, strict=False):
        shares = np.concatenate([shapley_values(scorer, chunk, horizon) for chunk in chunks])
        means, found[name] = np.add.reduceat(shares, starts) / np.bincount(owners)[:, None], {}
        for term, mean in zip(pipeline.design.terms, means.T, strict=True):
            feature = input_name(part, term.column)
            found[name][feature] = found[name].get(feature, 0) + mean
    if len(classes) == 2 and len(found) == 1:
        found[classes[1]] = {feature: -shares for feature, shares in found[classes[0]].items()}
    return found


def _leading(
    keys: pl.DataFrame, by_feature: Mapping[str, np.ndarray], inputs: Mapping[str, pl.Series]
) -> pl.DataFrame:
    names, shares = list(by_feature), np.column_stack(list(by_feature.values()))
    chosen = np.argsort(-np.abs(shares), axis=1, kind="stable")[:, :MOST_LISTED]
    rows, ranks = (one.ravel() for one in np.indices(chosen.shape))
    columns = [inputs[names[place]] for place in chosen.ravel()]
    cells = [column[row] for column, row in zip(columns, rows.tolist(), strict=True)]
    return (
        keys[rows]
        .with_columns(
            rank=ranks + 1,
            feature=pl.Series([column.name for column in columns]),
            number=pl.Series([None if isinstance(cell, str) else cell for cell in cells], dtype=pl.Float64),
            category=pl.Series([cell if isinstance(cell, str) else None for cell in cells], dtype=pl.String),
            contribution=shares[rows, chosen.ravel()],
        )
        .filter(pl.col("contribution") != 0)
    )
