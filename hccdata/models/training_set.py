"""Joins feature sets and an outcome into one row per patient, and accounts for everyone left out."""

from dataclasses import dataclass

import polars as pl

from hccdata.errors import DataError, DefinitionError
from hccdata.workspace.study_rows import StudyRows

# The columns of a training set that are not features.
KEY_COLUMNS: dict[str, type[pl.DataType]] = {
    "patient_id": pl.String,
    "lesion": pl.String,
    "cohort_site": pl.String,
    "image_scanner": pl.String,
    "index_date": pl.Date,
}
OUTCOME_COLUMNS = ("time_days", "event", "competing", "class")

# Rows that differ in these go side by side, as further columns.
_SPREAD_KEYS = ("phase", "region")


@dataclass(frozen=True)
class FeatureTable:
    name: str
    rows: pl.DataFrame
    """Keys and features."""
    catalog: pl.DataFrame
    """Its rows of `feature_catalog`."""


@dataclass(frozen=True)
class TrainingSet:
    rows: pl.DataFrame
    """The key columns, the outcome's columns, then the features."""
    exclusions: pl.DataFrame
    """patient_id and reason."""
    used: dict[str, pl.DataFrame]
    """For each feature set, the keys of the rows that went in."""


def features_of(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop(*KEY_COLUMNS, *OUTCOME_COLUMNS)


def assemble(
    study: StudyRows,
    patients: pl.DataFrame,
    outcomes: pl.DataFrame,
    tables: list[FeatureTable],
    needs_outcome: bool,
) -> TrainingSet:
    """`patients` has patient_id and whichever other `KEY_COLUMNS` are known."""
    keys = pl.concat([pl.DataFrame(schema=KEY_COLUMNS), patients], how="diagonal")
    rows = keys.join(outcomes.select("patient_id", *OUTCOME_COLUMNS), "patient_id", "left")
    lacks = {f'no "{study.outcome}" outcome': pl.col("event").is_null()} if needs_outcome else {}
    used = {}
    for table in tables:
        features = _usable_features(table, study)
        chosen = _chosen_rows(table, study)
        used[table.name] = chosen.drop(table.catalog["feature"].to_list())
        lacks[f'no "{table.name}" features'] = ~pl.col("patient_id").is_in(chosen["patient_id"].implode())
        for block in _side_by_side(table.name, chosen, features, study):
            rows = rows.join(block, "patient_id", "left")
    reason = pl.concat_str(
        [pl.when(lack).then(pl.lit(why)) for why, lack in lacks.items()], separator="; ", ignore_nulls=True
    )
    rows = rows.sort("patient_id")
    reasons = rows.select("patient_id", reason=reason)
    return TrainingSet(rows.filter(reasons["reason"] == ""), reasons.filter(pl.col("reason") != ""), used)


def _usable_features(table: FeatureTable, study: StudyRows) -> list[str]:
    catalog = table.catalog
    if study.predict_at == "before_treatment":
        catalog = catalog.filter(known="before_treatment")
    if catalog.is_empty():
        raise DefinitionError(
            f'"{table.name}" has no variables that are known {study.predict_at.replace("_", " ")}. '
            'Define some, or take it out of "features".'
        )
    return catalog["feature"].to_list()


def _chosen_rows(table: FeatureTable, study: StudyRows) -> pl.DataFrame:
    """Of each lesion and phase the first reader by name, and of each patient the lesions that count."""
    rows = table.rows
    if "reader" in rows.columns:
        reader = pl.col("reader").fill_null("")
        rows = rows.filter(reader == reader.min().over("patient_id", "lesion", "phase"))
    if "volume_ml" in rows.columns and study.lesions == "largest":
        largest = pl.col("lesion").sort_by("volume_ml", "lesion").last().over("patient_id")
        rows = rows.filter(pl.col("lesion") == largest)
    keys = rows.select(key for key in _keys(table.name, rows, "lesion", *_SPREAD_KEYS))
    if (repeated := keys.filter(keys.is_duplicated())).height:
        raise DataError(
            f'Patient {repeated["patient_id"][0]} has several scans in "{table.name}" with the same phase and '
            'lesion. Give them different phases in the manifest, or choose among them with "images:".'
        )
    return rows


def _keys(name: str, rows: pl.DataFrame, *wanted: str) -> list[str]:
    # A clinical variable may well be called "region".
    return ["patient_id", *(key for key in wanted if key in rows.columns and name != "clinical")]


def _side_by_side(name: str, rows: pl.DataFrame, features: list[str], study: StudyRows) -> list[pl.DataFrame]:
    """A block of columns for each phase and region, named SET.PHASE.REGION.FEATURE."""
    spread = _keys(name, rows, *_SPREAD_KEYS)[1:]
    blocks = []
    for parts, block in (
        rows.sort(spread).partition_by(spread, as_dict=True) if spread else {(): rows}
    ).items():
        if block["patient_id"].is_duplicated().any():
            weight = pl.col("volume_ml") if study.lesions == "volume_weighted" else pl.lit(1.0)
            values = pl.selectors.by_name(features).as_expr()
            block = block.group_by("patient_id").agg((values * weight).sum() / (values * 0 + weight).sum())
        prefix = "" if name == "clinical" else ".".join([name, *filter(None, parts), ""])
        blocks.append(
            block["patient_id", *features].rename({feature: prefix + feature for feature in features})
        )
    return blocks
