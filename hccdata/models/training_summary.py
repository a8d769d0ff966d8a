"""What scoring needs to know of a model's training patients, as aggregates."""

from __future__ import annotations

from collections.abc import Mapping
from math import ceil, floor, log10

import numpy as np
import polars as pl
from pydantic import FiniteFloat, NonNegativeInt, PositiveInt

from hccdata.clinical.pooling import kind_of
from hccdata.models.pipeline import Pipeline
from hccdata.models.plain import Plain
from hccdata.models.pooled import PooledPipeline
from hccdata.models.sample import Parts
from hccdata.models.training_set import features_of

MOST_BINS = 20
SMALLEST_GROUP = 5
"""Of patients: in a bin, and in a category that leaves the workspace although the model does without it."""


class Numbers(Plain):
    low: FiniteFloat
    high: FiniteFloat
    median: FiniteFloat
    below: list[tuple[FiniteFloat, NonNegativeInt]]
    """Some points between the patients' values, each with the number of patients below it."""

    @classmethod
    def of(cls, values: np.ndarray, of_all_rows: np.ndarray) -> Numbers:
        distinct, counts = np.unique(values, return_counts=True)
        middles, below = (distinct[1:] + distinct[:-1]) / 2, counts.cumsum()[:-1]
        bins = min(max(len(values) // SMALLEST_GROUP, 2), MOST_BINS)
        wanted = np.arange(1, bins) * len(values) / bins
        nearest = sorted({np.abs(below - count).argmin() for count in wanted if below.size})
        return cls(
            low=of_all_rows.min(),
            high=of_all_rows.max(),
            median=np.median(values),
            below=[(middles[place], below[place]) for place in nearest],
        )

    def widened(self) -> Numbers:
        """To round numbers, since each end of the range is one patient's value."""
        step = 10.0 ** floor(log10(self.high - self.low or abs(self.high) or 1)) / 2
        low, high = floor(self.low / step) * step, ceil(self.high / step) * step
        return self.model_copy(update={"low": min(low, self.low), "high": max(high, self.high)})


class Distribution(Plain):
    patients: NonNegativeInt
    """Those with a value."""
    numbers: Numbers | None = None
    categories: dict[str, NonNegativeInt] = {}

    @classmethod
    def of(cls, column: pl.Series, is_first: pl.Series) -> Distribution:
        counted, known = column.filter(is_first).drop_nulls(), column.drop_nulls()
        if column.dtype == pl.String:
            counts = dict(counted.alias("category").value_counts().rows())
            categories = {name: counts.get(name, 0) for name in known.unique().sort()}
            return cls(patients=len(counted), categories=categories)
        numbers = Numbers.of(counted.to_numpy(), known.to_numpy()) if len(counted) else None
        return cls(patients=len(counted), numbers=numbers)


class TrainingSummary(Plain):
    patients: PositiveInt
    kinds: dict[str, str | None]
    """Of every feature in the training set, with its unit. None for one without any value."""
    distributions: dict[str, Distribution]
    """Of those that the model reads. A patient counts once, by their first row, since their lesions are alike."""

    @classmethod
    def of(cls, rows: pl.DataFrame, inputs: pl.DataFrame, units: Mapping[str, str | None]) -> TrainingSummary:
        """`inputs` are the model's for `rows`."""
        is_first = rows["patient_id"].is_first_distinct()
        return cls(
            patients=int(is_first.sum()),
            kinds={
                one.name: kind_of(one, units.get(one.name)) if one.count() else None
                for one in features_of(rows)
            },
            distributions={one.name: Distribution.of(one, is_first) for one in inputs},
        )

    def to_share(self, pipeline: Pipeline | PooledPipeline) -> TrainingSummary:
        """With round ranges, and without rare categories that the model has no term for."""
        terms = set(pipeline.design.terms) if isinstance(pipeline, Pipeline) else set()
        distributions = {
            name: Distribution(
                patients=one.patients,
                numbers=one.numbers.widened() if one.numbers else None,
                categories={
                    category: count
                    for category, count in one.categories.items()
                    if count >= SMALLEST_GROUP or (name, category) in terms or self.kinds[name] == "yes/no"
                },
            )
            for name, one in self.distributions.items()
        }
        return self.model_copy(update={"distributions": distributions})


def inputs_of(
    rows: pl.DataFrame, parts: Mapping[str, Parts], pipeline: Pipeline | PooledPipeline
) -> pl.DataFrame:
    """The features that a model reads, as finite numbers or text. Of a patient's parts, their mean."""
    if isinstance(pipeline, Pipeline):
        names = dict.fromkeys(term.column for term in pipeline.design.terms)
        by_name = {column.name: column for column in rows}
        return pl.DataFrame([_number_or_text(by_name[name]) for name in names])
    columns = []
    for part, model in pipeline.parts.items():
        terms = model.pipeline.design.terms
        values, owners = parts[part].stacked(terms)
        starts, is_known = np.searchsorted(owners, range(rows.height)), ~np.isnan(values)
        sums, counts = (
            np.add.reduceat(one, starts, dtype=float) for one in (np.nan_to_num(values), is_known)
        )
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        columns += [
            pl.Series(input_name(part, term.column), mean, nan_to_null=True)
            for term, mean in zip(terms, means.T, strict=True)
        ]
    return pl.DataFrame(columns)


def input_name(part: str | None, column: str) -> str:
    return f"{part}: {column}" if part else column


def _number_or_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Boolean):
        return column.cast(pl.String)
    values = column.cast(pl.Float64).to_numpy()
    return pl.Series(column.name, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)
