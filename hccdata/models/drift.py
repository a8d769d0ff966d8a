"""How scored patients differ from a model's training patients: together, and one by one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import hypergeom

from hccdata.models.training_summary import Distribution, Numbers, TrainingSummary
from hccdata.stats.comparisons import adjust

FALSE_ALARMS = 0.05
"""The most often that any feature is flagged in a cohort from the training population."""
LEAST_DISTANCE = 0.1
"""In a large cohort, even a trifle is significant."""


def drift_rows(summary: TrainingSummary, inputs: pl.DataFrame) -> list[dict[str, Any]]:
    """Rows of `drift`. `inputs` has one row for each patient who is new to the model."""
    rows: list[dict[str, Any]] = [
        {"feature": column.name} | row
        for column in inputs
        for row in _tests(column, summary.distributions[column.name], summary.patients)
        if row["n"]
    ]
    adjusted = adjust(np.array([row.pop("p") for row in rows]), "holm")
    return [
        row | {"adjusted_p": p, "has_drifted": bool(p < FALSE_ALARMS and row["distance"] >= LEAST_DISTANCE)}
        for row, p in zip(rows, adjusted.tolist(), strict=True)
    ]


def _tests(column: pl.Series, learnt: Distribution, patients: int) -> Iterator[dict[str, Any]]:
    known = column.drop_nulls()
    if column.has_nulls() or learnt.patients < patients:
        yield {"measure": "gaps"} | _shares(
            column.null_count(), len(column), patients - learnt.patients, patients
        )
    if known.is_empty() or not learnt.patients:
        return
    if learnt.numbers:
        yield {"measure": "median"} | _numbers(known.to_numpy(), learnt.numbers, learnt.patients)
    counts = dict(known.alias("category").value_counts().rows()) if learnt.categories else {}
    # Of just two, each implies the other.
    implied = len(learnt.categories) == 2 and counts.keys() <= learnt.categories.keys()
    for category, count in list(learnt.categories.items())[implied:]:
        shares = _shares(counts.get(category, 0), len(known), count, learnt.patients)
        yield {"measure": "share", "category": category} | shares


def _numbers(values: np.ndarray, learnt: Numbers, patients: int) -> dict[str, Any]:
    """Kolmogorov and Smirnov's distance at the summary's points. The bound on its p holds for one patient too."""
    points = [(learnt.low, 0), *learnt.below, (np.nextafter(learnt.high, np.inf), patients)]
    cuts, below = np.array(points).T
    distance = np.abs(np.searchsorted(np.sort(values), cuts) / len(values) - below / patients).max()
    size = len(values) * patients / (len(values) + patients)
    return {
        "training": learnt.median,
        "scored": float(np.median(values)),
        "n": len(values),
        "distance": float(distance),
        "p": 2 * np.exp(-2 * size * distance**2),
    }


def _shares(count: int, total: int, learnt_count: int, learnt_total: int) -> dict[str, Any]:
    """Fisher's exact test, with the lesser tail doubled."""
    pooled = total + learnt_total, count + learnt_count, total
    training, scored = learnt_count / learnt_total, count / max(total, 1)
    return {
        "training": training,
        "scored": scored,
        "n": total,
        "distance": abs(scored - training),
        "p": 2 * min(hypergeom.cdf(count, *pooled), hypergeom.sf(count - 1, *pooled)),
    }


def out_of_range_rows(summary: TrainingSummary, keys: pl.DataFrame, inputs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `out_of_range`. `keys` has a row for each of `inputs`."""
    found = []
    for column in inputs:
        learnt = summary.distributions[column.name]
        if numbers := learnt.numbers:
            values = column.to_numpy()
            rows = np.flatnonzero((values < numbers.low) | (values > numbers.high))
            facts = {"feature": column.name, "training_low": numbers.low, "training_high": numbers.high}
            found += [facts | {"row": row, "number": values[row]} for row in rows.tolist()]
        elif column.dtype == pl.String:
            rows = (~column.is_in(list(learnt.categories))).arg_true().to_numpy()
            found += [{"row": row, "feature": column.name, "category": column[row]} for row in rows.tolist()]
    schema = {"row": pl.UInt32, "feature": pl.String, "category": pl.String}
    numbers_of = dict.fromkeys(("number", "training_low", "training_high"), pl.Float64)
    outside = pl.DataFrame(found, schema | numbers_of)
    return keys.with_row_index("row").join(outside, "row", maintain_order="left_right")
