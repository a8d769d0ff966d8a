"""Which of a feature set's rows a study uses, and how they become columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from hccdata.errors import DataError, DefinitionError, suggestion
from hccdata.workspace.feature_set import PERTURBED
from hccdata.workspace.phases import usual_phase
from hccdata.workspace.study import CLINICAL
from hccdata.workspace.study_rows import StudyRows

# Rows that differ in these go side by side, as further columns.
_SPREAD_KEYS = ("phase", "region", "tissue")
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T].*)?$"
_VOLUME = re.compile(r"(.*_)?shape_(Mesh|Voxel)?Volume")


@dataclass(frozen=True)
class FeatureTable:
    name: str
    rows: pl.DataFrame
    """Keys and features."""
    catalog: pl.DataFrame
    """Its rows of `feature_catalog`."""
    lesion_rows: pl.DataFrame | None = None
    """Of features that `rows` sums up per patient, each lesion's own values."""
    withheld: frozenset[str] = frozenset()
    """Features that would give the outcome away."""
    parts: pl.DataFrame | None = None
    """Of the ROIs or nuclei that `rows` sums up, those that the study's `parts` learn from."""

    @cached_property
    def keys(self) -> list[str]:
        """Asked in place of `rows.columns`, since a clinical variable may well be called "region"."""
        features = set(self.catalog["feature"])
        return [name for name in self.rows.columns if name not in features]

    @cached_property
    def _dates(self) -> frozenset[str]:
        """No new patient has a day that the model has seen, and a day of follow-up would leak the outcome."""
        texts = self.rows.select(pl.selectors.string())
        return frozenset(one.name for one in texts if one.count() and one.str.contains(_DATE).all())

    def with_usual_phases(self) -> "FeatureTable":
        """So that one hospital's `venous` and another's `portal` fill the same columns."""
        if "phase" not in self.keys:
            return self
        usual = {phase: usual_phase(phase) for phase in self.rows["phase"].drop_nulls().unique()}
        return replace(self, rows=self.rows.with_columns(pl.col("phase").replace(usual))) if usual else self

    def among_keys(self, *wanted: str) -> list[str]:
        return ["patient_id", *(key for key in wanted if key in self.keys)]

    def usable_features(self, study: StudyRows) -> list[str]:
        catalog = self.catalog
        if study.predict_at == "before_treatment":
            catalog = catalog.filter(known="before_treatment")
        unfit = self.withheld | self._dates
        if usable := [name for name in catalog["feature"] if name not in unfit]:
            return usable
        raise DefinitionError(
            f'"{self.name}" has no variables that are known {study.predict_at.replace("_", " ")}. '
            'Set `predict_at: after_treatment`, define some, or take it out of "features".'
        )


def chosen_rows(table: FeatureTable, study: StudyRows, patients: pl.DataFrame) -> pl.DataFrame:
    """Of each phase the last scan before treatment, of each lesion one reader, and the lesions that count."""
    rows = table.rows
    if "date" in table.keys and (table.catalog["known"] == "before_treatment").any():
        rows = _before_treatment(table, rows, study, patients)
    if "reader" in table.keys:
        rows = _of_one_reader(table, rows, study)
    if "lesion" in table.keys and study.unit == "patient" and study.lesions == "largest":
        lesions = rows.select("patient_id", "lesion", volume=_volumes(table, rows))
        largest = pl.col("lesion").sort_by("volume", "lesion").last().over("patient_id")
        rows = rows.filter(lesions.select(pl.col("lesion") == largest).to_series())
    keys = rows.select(table.among_keys("lesion", *_SPREAD_KEYS))
    if (repeated := keys.filter(keys.is_duplicated())).height:
        raise DataError(
            f'Patient {repeated["patient_id"][0]} has several scans in "{table.name}" with the same phase and '
            'lesion. Give them dates and the cohort an "index_date", or different phases, or choose with "images:".'
        )
    return rows


def side_by_side(
    table: FeatureTable, rows: pl.DataFrame, study: StudyRows
) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """A block of columns for each phase and region, named SET.PHASE.REGION.FEATURE, with its phase."""
    features, spread = table.usable_features(study), table.among_keys(*_SPREAD_KEYS)[1:]
    keys = table.among_keys("lesion") if study.unit == "lesion" else ["patient_id"]
    if study.unit == "lesion" and table.lesion_rows is not None:
        own = [name for name in features if name in table.lesion_rows.columns]
        features = [name for name in features if name not in own]
        yield None, table.lesion_rows[["patient_id", "lesion", *own]]
    blocks = rows.sort(spread).partition_by(spread, as_dict=True) if spread else {(): rows}
    for parts, block in blocks.items():
        prefix = "" if table.name == CLINICAL else ".".join([table.name, *filter(None, parts), ""])
        columns = [one.alias(prefix + one.name) for name in features for one in _unpacked(block[name])]
        values = block.select(keys).hstack(columns)
        if values.select(keys).is_duplicated().any():
            values = _mean(values, _volumes(table, block) if study.lesions == "volume_weighted" else None)
        yield dict(zip(spread, parts, strict=True)).get("phase"), values


def _before_treatment(
    table: FeatureTable, rows: pl.DataFrame, study: StudyRows, patients: pl.DataFrame
) -> pl.DataFrame:
    """Later scans never count, not even after treatment: they may show the recurrence itself."""
    if not patients["index_date"].count():
        return rows
    scan = table.among_keys("phase")
    dated = rows.select(*scan, "date").join(patients, "patient_id", "left", maintain_order="left")
    in_window = pl.when(
        (pl.col("index_date") - pl.col("date")).dt.total_days().is_between(1, study.scan_window)
    )
    is_last = pl.col("date") == in_window.then("date").max().over(scan)
    is_undated = pl.col("date").is_null() & in_window.then("date").is_null().all().over(scan)
    return rows.filter(dated.select(is_last | is_undated).to_series())


def _of_one_reader(table: FeatureTable, rows: pl.DataFrame, study: StudyRows) -> pl.DataFrame:
    readers = table.rows["reader"].fill_null("").unique().sort().to_list()
    if readers == [""]:
        return rows
    if study.reader and not set(study.reader) & set(readers):
        advice = suggestion(study.reader[0], filter(None, readers))
        raise DefinitionError(f'"{table.name}" has no masks by the reader "{study.reader[0]}". {advice}')
    preferred = dict.fromkeys(study.reader or (one for one in readers if one != PERTURBED))
    rank = pl.col("reader").fill_null("").replace_strict(list(preferred), range(len(preferred)), default=None)
    return rows.filter(rank == rank.min().over(table.among_keys("lesion", "phase")))


def _volumes(table: FeatureTable, rows: pl.DataFrame) -> pl.Series:
    """In an imported table, those that pyradiomics measured."""
    for name in ("volume_ml", *filter(_VOLUME.fullmatch, rows.columns)):
        if name in rows.columns:
            return rows[name]
    if rows.select(pl.col("lesion").n_unique().over("patient_id").max() > 1).item():
        raise DefinitionError(
            f'"{table.name}" has several lesions per patient, but no volumes. Set "lesions: mean".'
        )
    return pl.repeat(1.0, rows.height, eager=True)


def _unpacked(feature: pl.Series) -> list[pl.Series]:
    """An embedding becomes a column for each of its numbers."""
    if not isinstance(feature.dtype, pl.Array):
        return [feature]
    return feature.arr.to_struct(element_names(feature.name, feature.dtype)).struct.unnest().get_columns()


def element_names(name: str, embedding: pl.Array) -> list[str]:
    return [f"{name}_{place}" for place in range(embedding.size)]


def _mean(values: pl.DataFrame, weights: pl.Series | None) -> pl.DataFrame:
    """Per patient, over the lesions that have a value."""
    feature, weight = pl.exclude("patient_id", "weight"), pl.col("weight")
    weighted = values.with_columns(weight=1.0 if weights is None else weights)
    means = weighted.group_by("patient_id").agg((feature * weight).sum() / (feature * 0 + weight).sum())
    return means.fill_nan(None)
