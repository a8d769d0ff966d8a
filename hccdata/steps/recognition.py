"""Finds the patients that a model was trained on, under whichever id, and whatever has become of their cohort."""

import polars as pl

from hccdata.models.guards import check_shared
from hccdata.models.marks import MarkFilter
from hccdata.models.twins import feature_marks, measurements_of, twins
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.derived import own_id
from hccdata.steps.imported import Imported
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.patients import ingested
from hccdata.steps.stored_models import made_in
from hccdata.steps.study_patients import marks
from hccdata.store.schema import Model
from hccdata.store.tables.provenance import SOURCES
from hccdata.store.tables.training_sets import LINEAGE


def seen_in_training(
    context: Context, cohort: str, rows: pl.DataFrame, model: Model, record: ModelRecord
) -> pl.Series:
    """The patients of `rows`. Any in a cohort that the study lists as external stop it."""
    study = context.workspace.study(model.study)
    if record.origin:
        found = record.origin.marks.recognised(_marks_in(context, cohort, rows, []), rows)
        pairs = found.select("patient_id", twin=pl.lit("a training patient"), evidence="evidence")
    else:
        trained_on = record.trained_on(context.store)
        measurements = measurements_of(trained_on)
        learnt = [
            _training_marks(context, model, record, trained_on, "digest", "source"),
            *feature_marks(trained_on, measurements),
        ]
        pairs = twins(_marks_in(context, cohort, rows, measurements), pl.concat(learnt))
        if cohort == model.cohort:
            return pl.concat([pairs["patient_id"], trained_on["patient_id"]])
    if cohort in study.external:
        sides = f'in the external cohort "{cohort}" and in the training cohort "{model.cohort}"'
        check_shared(pairs, sides, study, context.workspace.label("studies", model.study))
    return pairs["patient_id"]


def mark_filter(context: Context, model: Model, record: ModelRecord) -> MarkFilter:
    """A path, unlike a digest, could be guessed."""
    trained_on = record.trained_on(context.store)
    return MarkFilter.of(_training_marks(context, model, record, trained_on, "digest")["mark"], trained_on)


def _marks_in(
    context: Context, cohort: str, rows: pl.DataFrame, measurements: list[list[str]]
) -> pl.DataFrame:
    is_derived = bool(context.workspace.cohort(cohort).drawn_from)
    in_tables = [
        _in_table(context.store.read(snapshot, SOURCES.name), known_by, is_derived)
        for step, snapshot in ingested(context, cohort).items()
        if isinstance(step, Clinical | Imported)
        for known_by in ("digest", "source")
    ]
    found = pl.concat([marks(context, cohort, rows, measurements), *in_tables])
    return found.drop_nulls().join(rows["patient_id",], "patient_id", "semi")


def _training_marks(
    context: Context, model: Model, record: ModelRecord, trained_on: pl.DataFrame, *tables_known_by: str
) -> pl.DataFrame:
    """From the files as they were in training, and as they are now."""
    store = context.store
    lineage = store.read(made_in(store, model), LINEAGE.name).filter(model_id=model.id)
    is_extracted = pl.col("feature_set").is_in(
        [name for name, one in record.features.items() if one.definition]
    )
    found = [
        lineage.filter(is_extracted).select(
            "patient_id", mark="digest", evidence=pl.lit("an identical file")
        ),
        *(
            _in_table(lineage.filter(~is_extracted), known_by, is_derived)
            for known_by in tables_known_by
            for is_derived in (False, True)
        ),
    ]
    if model.cohort in context.workspace.names("cohorts"):
        found.append(marks(context, model.cohort, trained_on, []))
    return pl.concat(found).drop_nulls().join(trained_on["patient_id",], "patient_id", "semi")


def _in_table(files: pl.DataFrame, known_by: str, is_derived: bool) -> pl.DataFrame:
    mark = pl.col(known_by) + own_id(pl.col("patient_id"), is_derived)
    return files.select("patient_id", mark=mark, evidence=pl.lit("the same id in the same table"))
