"""Feature sets with a row per ROI or nucleus. They may be far too long to hold, so they are only streamed."""

from dataclasses import replace

import polars as pl

from hccdata.errors import DataError
from hccdata.models.feature_rows import FeatureTable, element_names
from hccdata.workspace.parts import Part
from hccdata.workspace.study_rows import StudyRows

ROI, TISSUE, NUCLEUS = "roi", "tissue", "nucleus"
SPECIMEN_DAYS = 30
"""A laboratory may date a specimen by its report, some weeks after the operation."""
_OWNER = ["patient_id", TISSUE]
_ROI = [*_OWNER, "slide_id", ROI]


def of_treatment(rois: pl.DataFrame, patients: pl.DataFrame) -> pl.DataFrame:
    """Without the ROIs of later specimens, which may be of the recurrence itself."""
    dated = rois.join(patients["patient_id", "index_date"], "patient_id", "left", maintain_order="left")
    since = pl.col("date") - pl.coalesce("index_date", pl.col("date").min().over("patient_id"))
    is_late = dated.select((since.dt.total_days() > SPECIMEN_DAYS).fill_null(False)).to_series()
    if (unsure := dated.filter(is_late & dated["index_date"].is_null())).height:
        raise DataError(
            f"Patient {unsure['patient_id'][0]} has slides that lie over {SPECIMEN_DAYS} days apart. Give the cohort "
            'an "index_date", or list only the slides of the treatment.'
        )
    return rois.filter(~is_late)


def summed_up(name: str, rows: pl.LazyFrame, catalog: pl.DataFrame, study: StudyRows) -> FeatureTable:
    """A row of means per patient and tissue, with the rows that the study's `parts` learn from."""
    table = FeatureTable(name, rows.clear().collect(), catalog)
    numbers = [_numbers(feature, table.rows.schema[feature]) for feature in table.usable_features(study)]
    keys = [*_ROI, *({NUCLEUS} & set(table.keys))]
    rows = rows.select(*keys, *numbers)
    feature = pl.exclude(keys)
    # In single precision, the order in which threads add up leaves no trace.
    mean = feature.cast(pl.Float64).fill_nan(None).mean().cast(pl.Float32).cast(pl.Float64)
    means = rows.group_by(_OWNER).agg(mean).sort(_OWNER).collect(engine="streaming")
    features = pl.DataFrame({"feature": means.drop(_OWNER).columns}).with_columns(
        known=pl.lit(study.predict_at)
    )
    table = FeatureTable(name, means, features)
    if not (wanted := [_of_tissue(part) for part in study.parts.values() if part.features == name]):
        return table
    taken = _evenly(rows.filter(pl.any_horizontal(wanted)), NUCLEUS in keys, study.parts_per_patient)
    taken = taken.select(*keys, feature.cast(pl.Float32).name.prefix(f"{name}."))
    return replace(table, parts=taken.collect(engine="streaming").sort(keys))


def rows_of(part: Part, parts: pl.DataFrame) -> pl.DataFrame:
    """`parts` are those of its feature set."""
    return parts.filter(_of_tissue(part))


def _of_tissue(part: Part) -> pl.Expr:
    return pl.col(TISSUE) == part.tissue if part.tissue else pl.col(TISSUE).is_not_null()


def _numbers(name: str, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.Array):
        return pl.col(name).arr.to_struct(element_names(name, dtype)).struct.unnest()
    return pl.col(name)


def _evenly(rows: pl.LazyFrame, has_nuclei: bool, most: int) -> pl.LazyFrame:
    """Up to `most` of each patient's rows in each tissue, at equal steps, so that each ROI keeps its share."""
    sizes = rows.group_by(_ROI).agg(_size=pl.len().cast(pl.Int64)).sort(_ROI).collect(engine="streaming")
    size = pl.col("_size")
    starts = sizes.select(*_ROI, _before=size.cum_sum().over(_OWNER) - size, _total=size.sum().over(_OWNER))
    place = pl.col("_before") + (pl.col(NUCLEUS) if has_nuclei else 1)
    is_taken = place * most // pl.col("_total") > (place - 1) * most // pl.col("_total")
    return rows.join(starts.lazy(), _ROI).filter(is_taken).drop("_before", "_total")
