"""Joins feature sets and an outcome into one row per patient or lesion, and accounts for all that is left out."""

from dataclasses import dataclass

import polars as pl

from hccdata.errors import DefinitionError
from hccdata.models.feature_rows import FeatureTable, chosen_rows, side_by_side
from hccdata.models.inclusion import LESION_SIZES, broken_rules
from hccdata.models.outcome_groups import outside_groups, with_groups
from hccdata.models.part_rows import rows_of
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

_LESION = ["patient_id", "lesion"]


@dataclass(frozen=True)
class TrainingSet:
    rows: pl.DataFrame
    """The key columns, the outcome's columns, then the features."""
    exclusions: pl.DataFrame
    """patient_id, lesion and reason."""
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
    clinical: FeatureTable | None,
    label: str,
) -> TrainingSet:
    """`patients` has patient_id, cohort_site and index_date. The study's rules read `clinical`."""
    chosen = {table.name: chosen_rows(table, study, patients) for table in tables}
    rows = patients.with_columns(lesion=pl.lit(None, pl.String))
    lacks = {}
    if study.unit == "lesion":
        lesion_rows = [table.lesion_rows for table in tables if table.lesion_rows is not None]
        rows = patients.join(_lesions([outcomes, *chosen.values(), *lesion_rows]), "patient_id", "left")
    rows = _with_outcome(rows.sort(_LESION), outcomes, study)
    if study.groups:
        rows = with_groups(rows, study)
    if study.unit == "lesion":
        lacks["no lesion"] = rows["lesion"].is_null()
    if needs_outcome:
        lacks[f'no "{study.outcome}" outcome'] = rows["event"].is_null()
        lacks |= outside_groups(rows, study, label) if study.groups else {}
    columns = []
    for table in tables:
        lacks |= _lacks(rows, table, chosen[table.name], study)
        for phase, block in side_by_side(table, chosen[table.name], study):
            columns += aligned(rows, block, study)
            if phase and study.missing_phases == "exclude":
                is_absent = ~_is_among(rows, block, study) & _is_among(rows, chosen[table.name], study)
                lacks[f'no {phase} phase in "{table.name}"'] = is_absent
    rows = _with_scanner(rows, list(chosen.values()), study).select(*KEY_COLUMNS, *OUTCOME_COLUMNS)
    rows = rows.hstack(columns)
    known = _known(rows, clinical, list(chosen.values()), study) if study.include else rows
    broken, undecided = broken_rules(known, study.include, label, must_decide=needs_outcome)
    named = [pl.when(lack).then(pl.lit(why)) for why, lack in (undecided | lacks).items()]
    # What else is lacking does not matter for somebody whom the study is not about.
    reasons = rows.select(
        *_LESION, reason=pl.coalesce(broken, pl.concat_str(named, separator="; ", ignore_nulls=True))
    )
    is_kept = reasons["reason"] == ""
    used = {table.name: chosen[table.name].select(table.keys) for table in tables}
    return TrainingSet(rows.filter(is_kept), reasons.filter(~is_kept), used)


def aligned(rows: pl.DataFrame, block: pl.DataFrame, study: StudyRows) -> list[pl.Series]:
    """The block's features, row for row with `rows`."""
    keys = _shared_keys(block, study)
    return rows.select(keys).join(block, keys, "left", maintain_order="left").drop(keys).get_columns()


def _known(
    rows: pl.DataFrame, clinical: FeatureTable | None, chosen: list[pl.DataFrame], study: StudyRows
) -> pl.DataFrame:
    """What a rule may read of each row, which is never the outcome. Of two columns with one name, the later."""
    blocks = [
        table.group_by(_shared_keys(table, study)).agg(pl.col(size).max())
        for table in chosen
        for size in LESION_SIZES
        if size in table.columns
    ]
    if clinical:
        blocks.append(clinical.rows["patient_id", *clinical.catalog["feature"]])
        if study.unit == "lesion" and clinical.lesion_rows is not None:
            blocks.append(clinical.lesion_rows)
    columns = [
        *rows.select("patient_id", "index_date", site="cohort_site"),
        *features_of(rows),
        *(column for block in blocks for column in aligned(rows, block, study)),
    ]
    return pl.DataFrame({column.name: column for column in columns})


def _lesions(tables: list[pl.DataFrame]) -> pl.DataFrame:
    lesions = pl.concat(table.select(_LESION) for table in tables if "lesion" in table.columns).drop_nulls()
    if lesions.is_empty():
        raise DefinitionError(
            '"unit: lesion" needs masks, or a table with a row per lesion, whose column is named as "lesion:".'
        )
    return lesions.unique()


def _with_outcome(rows: pl.DataFrame, outcomes: pl.DataFrame, study: StudyRows) -> pl.DataFrame:
    """A patient's outcome holds for each of their lesions. Of their lesions' outcomes, the first event does."""
    if study.unit == "lesion":
        own = outcomes.drop_nulls("lesion").select(*_LESION, *OUTCOME_COLUMNS)
        shared = outcomes.filter(pl.col("lesion").is_null()).select("patient_id", *OUTCOME_COLUMNS)
        found = pl.concat([own, rows.select(_LESION).join(shared, "patient_id")])
        return rows.join(found, _LESION, "left", maintain_order="left")
    if outcomes.select((pl.col("class").n_unique().over("patient_id") > 1).any()).item():
        raise DefinitionError(f'"{study.outcome}" has several classes within a patient. Set "unit: lesion".')
    # Without any event, a patient is followed for as long as any lesion is.
    signed_time = pl.when("event").then("time_days").otherwise(-pl.col("time_days"))
    first = outcomes.sort(~pl.col("event"), signed_time, "lesion").unique("patient_id", keep="first")
    return rows.join(
        first.select("patient_id", *OUTCOME_COLUMNS), "patient_id", "left", maintain_order="left"
    )


def _lacks(
    rows: pl.DataFrame, table: FeatureTable, chosen: pl.DataFrame, study: StudyRows
) -> dict[str, pl.Series]:
    has_any, has_usable = (_is_among(rows, one, study) for one in (table.rows, chosen))
    wanted = " by the study's reader" if study.reader else ""
    parts = {
        f"no {name}": has_any & ~_is_among(rows, rows_of(part, table.parts), study)
        for name, part in study.parts.items()
        if table.parts is not None and part.features == table.name and not part.optional
    }
    return parts | {
        f'no "{table.name}" features': ~has_any,
        f'no "{table.name}" scan{wanted} in the window before treatment': has_any & ~has_usable,
    }


def _with_scanner(rows: pl.DataFrame, chosen: list[pl.DataFrame], study: StudyRows) -> pl.DataFrame:
    keys = _shared_keys(rows, study)
    none = pl.DataFrame(schema=dict.fromkeys([*keys, "image_scanner"], pl.String))
    scans = pl.concat([none, *(one.select(none.columns) for one in chosen if "image_scanner" in one.columns)])
    scanners = scans.drop_nulls().group_by(keys).agg(pl.col("image_scanner").unique().sort().str.join(" + "))
    return rows.join(scanners, keys, "left", maintain_order="left")


def _shared_keys(table: pl.DataFrame, study: StudyRows) -> list[str]:
    return _LESION if study.unit == "lesion" and "lesion" in table.columns else ["patient_id"]


def _is_among(rows: pl.DataFrame, table: pl.DataFrame, study: StudyRows) -> pl.Series:
    keys = _shared_keys(table, study)
    present = table.select(keys).unique().with_columns(is_present=True)
    return rows.select(keys).join(present, keys, "left", maintain_order="left")["is_present"].is_not_null()
