"""Finds one patient under two ids."""

from collections import defaultdict

import polars as pl

from hccdata.models.training_set import features_of

# Rows that agree in this many measurements, each of which tells most rows apart, come from one scan.
FEWEST_MEASUREMENTS = 10
DISTINCT_SHARE = 0.5


def measurements_of(rows: pl.DataFrame) -> list[list[str]]:
    """For each feature set that has enough of them, the columns by which a row can be recognised."""
    by_set = defaultdict(list)
    for column in features_of(rows):
        if (
            column.dtype.is_float()
            and not column.has_nulls()
            and column.n_unique() > DISTINCT_SHARE * rows.height
        ):
            by_set[column.name.partition(".")[0] if "." in column.name else ""].append(column.name)
    return [names for names in by_set.values() if len(names) >= FEWEST_MEASUREMENTS]


def feature_marks(rows: pl.DataFrame, measurements: list[list[str]]) -> list[pl.DataFrame]:
    """patient_id, mark and evidence, as `twins` takes them."""
    return [
        rows.select(
            "patient_id", mark=rows[names].hash_rows().cast(pl.String), evidence=pl.lit("identical features")
        )
        for names in measurements
        if set(names) <= set(rows.columns)
    ]


def twins(marks: pl.DataFrame, other_marks: pl.DataFrame | None = None) -> pl.DataFrame:
    """patient_id, twin and evidence for patients with a mark in common: in two cohorts, or within one."""
    first = (
        (marks if other_marks is None else other_marks).group_by("mark").agg(twin=pl.col("patient_id").min())
    )
    pairs = marks.join(first, "mark").select("patient_id", "twin", "evidence").unique()
    return pairs.filter(pl.col("patient_id") != pl.col("twin")) if other_marks is None else pairs
