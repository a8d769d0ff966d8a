"""Gathers from the store what a report is written from."""

from importlib.metadata import version

import polars as pl

from hccdata.models.pipeline import Pipeline
from hccdata.report.results import ModelFacts, Results
from hccdata.report.scored import SYNTHETIC_ORIGIN, UNVOUCHED
from hccdata.steps import feature_sets
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.patients import Patients
from hccdata.steps.roi_features import OUTLINES
from hccdata.steps.scoring import Scoring
from hccdata.steps.slide_review import overlays
from hccdata.steps.stored_models import made_in
from hccdata.steps.study_patients import subgroups
from hccdata.steps.training import Training
from hccdata.steps.training_sets import LINEAGE_OF_ROWS, ROWS, SECOND_READERS, TrainingSet
from hccdata.steps.verdicts import verdicts_of
from hccdata.store.references import cells_of
from hccdata.store.schema import Model, Snapshot
from hccdata.store.store import Store
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.models import ATTRIBUTIONS, EVENT_PROBABILITIES, METRICS, PREDICTIONS, SELECTIONS
from hccdata.store.tables.parts import PART_VOTES, PART_WEIGHTS
from hccdata.store.tables.patients import INCLUSION
from hccdata.store.tables.scoring import CONTRIBUTIONS, DRIFT, OUT_OF_RANGE
from hccdata.store.tables.table import Table
from hccdata.store.tables.training_sets import EXCLUSIONS, LINEAGE
from hccdata.workspace.study import ELSEWHERE

OVERLAYS = 4
_LIBRARIES = ("hccdata", "numpy", "scipy", "scikit-learn")


def results_of(context: Context, name: str, cohort: str) -> Results:
    store, defined = context.store, context.workspace.study(name)
    is_training = cohort == defined.train_on
    joined = context.require(TrainingSet(name) if is_training else Scoring(name), cohort)
    evaluated = context.require(Training(name), cohort) if is_training else joined
    predictions, rows = store.read(evaluated, PREDICTIONS.name), store.read(joined, ROWS)
    stored = store.catalog.rows(Model, study=name)
    # The current models need not be the latest to have been trained.
    trainings = [evaluated] if is_training else [made_in(store, one) for one in stored if one.is_current]
    trainings = list({one.id: one for one in trainings}.values())

    def learnt(table: Table) -> pl.DataFrame:
        return pl.concat(_read(store, one, table) for one in trainings)

    latest = cells_of(store, trainings, "model_id") & set(predictions["model_id"])
    models = [model for model in stored if model.id in latest]
    models.sort(key=lambda model: (model.horizon_days or 0, model.representation, model.learner))
    models, warnings = _with_newest_in_front(models, stored) if is_training else (models, [])
    records = [ModelRecord.of(store, model) for model in models]
    chosen = next(
        (record for model, record in zip(models, records, strict=True) if model.is_current), records[0]
    )
    study = chosen.settings(defined).model_copy(
        update={key: getattr(defined, key) for key in ("report", "acknowledge")}
    )
    if not is_training and study.train_on == cohort:
        # The study has moved to another training cohort since.
        study = study.model_copy(update={"train_on": f"{cohort}, as it was then"})
    has_training_cohort = study.train_on == defined.train_on != ELSEWHERE
    images = context.upstream(Images(), cohort)
    groups = subgroups(context, cohort, rows, defined.subgroups)
    excluded = store.read(joined, EXCLUSIONS.name)
    return Results(
        name=name,
        cohort=cohort,
        study=study,
        is_synthetic=cohort in context.workspace.synthetic_cohorts(),
        rows=rows,
        ruled_out=_ruled_out(context, cohort),
        exclusions=excluded.join(rows, "patient_id", "anti"),
        lesions_left_out=sorted(excluded.drop_nulls("lesion")["reason"].value_counts().rows()),
        clinical=_clinical(context, cohort),
        training_clinical=_clinical(context, defined.train_on).join(chosen.rows(store), "patient_id", "semi")
        if has_training_cohort and not is_training
        else None,
        images=store.read(images, IMAGES.name) if images else IMAGES.frame(),
        subgroups={title: rows["patient_id"].filter(members).to_list() for title, members in groups.items()},
        models=[_facts(model, record) for model, record in zip(models, records, strict=True)],
        metrics=store.read(evaluated, METRICS.name),
        predictions=PREDICTIONS.frame(predictions),
        event_probabilities=store.read(evaluated, EVENT_PROBABILITIES.name),
        selections=learnt(SELECTIONS),
        attributions=learnt(ATTRIBUTIONS),
        part_votes=_read(store, evaluated, PART_VOTES),
        part_weights=learnt(PART_WEIGHTS),
        overlays=_overlays(context, store.read(joined, LINEAGE_OF_ROWS if is_training else LINEAGE.name)),
        second_readings=_second_readings(context, name, defined.train_on),
        versions=_versions(models, store.read(evaluated, LINEAGE.name)),
        drift=_read(store, evaluated, DRIFT),
        out_of_range=_read(store, evaluated, OUT_OF_RANGE),
        contributions=_read(store, evaluated, CONTRIBUTIONS),
        decisions=verdicts_of(context, name).sentences if is_training else [],
        warnings=warnings
        + [UNVOUCHED] * predictions["was_trained_on"].has_nulls()
        + [SYNTHETIC_ORIGIN] * bool(chosen.origin and chosen.origin.is_synthetic),
    )


def _with_newest_in_front(newest: list[Model], stored: list[Model]) -> tuple[list[Model], list[str]]:
    """The training cohort's report is about the latest training, also at a horizon where that is not current."""
    settled = {model.horizon_days for model in newest if model.is_current}
    held_back = [model for model in newest if model.is_chosen and model.horizon_days not in settled]
    current = {model.horizon_days: model.id for model in stored if model.is_current}
    warnings = [
        f"This report describes model {model.id}, the newest, which is not current. "
        + (
            f"Patients are scored by model {current[model.horizon_days]}. "
            if model.horizon_days in current
            else ""
        )
        + "See Promotion."
        for model in held_back
    ]
    return [
        Model.model_validate(one, update={"is_current": True}) if one in held_back else one for one in newest
    ], warnings


def _read(store: Store, snapshot: Snapshot, table: Table) -> pl.DataFrame:
    return table.frame(store.read(snapshot, table.name) if table.name in snapshot.tables else ())


def _facts(model: Model, record: ModelRecord) -> ModelFacts:
    return ModelFacts(
        **model.model_dump(include={"id", "learner", "representation", "horizon_days", "is_current"}),
        threshold=None if record.classes else record.leading.threshold,
        parameters=record.leading.parameters,
        is_fallback=record.leading.design.is_fallback,
        is_survival=bool(record.leading.evaluation_times) and not record.horizon_days,
        classes=record.classes,
        pipeline=record.pipeline if isinstance(record.pipeline, Pipeline) else None,
    )


def _overlays(context: Context, lineage: pl.DataFrame) -> list[tuple[str, bytes]]:
    """Of the first feature set with nuclei that the study read."""
    for snapshot_id in lineage.sort("feature_set")["snapshot_id"].unique(maintain_order=True):
        [snapshot] = context.store.catalog.rows(Snapshot, id=snapshot_id)
        if OUTLINES in snapshot.tables:
            return overlays(context, snapshot, OVERLAYS)
    return []


def _ruled_out(context: Context, cohort: str) -> list[tuple[str, int]]:
    snapshot = context.require(Patients(), cohort)
    rules = context.store.read(snapshot, INCLUSION.name) if INCLUSION.name in snapshot.tables else None
    return [
        (reason, count)
        for rule, excluded, undecided in (
            () if rules is None else rules["rule", "excluded", "undecided"].rows()
        )
        for reason, count in ((f'not "{rule}"', excluded - undecided), (f'no data for "{rule}"', undecided))
        if count
    ]


def _second_readings(context: Context, name: str, cohort: str) -> dict[str, tuple[str | None, int]]:
    if not (snapshot := context.current(TrainingSet(name), cohort)) or SECOND_READERS not in snapshot.tables:
        return {}
    rows = context.store.read(snapshot, SECOND_READERS).rows()
    return {feature_set: (source, count) for feature_set, source, count in rows}


def _clinical(context: Context, cohort: str) -> pl.DataFrame:
    """A row per patient. A variable that differs between a patient's rows is a gap."""
    if not (snapshot := context.upstream(Clinical(), cohort)):
        return pl.DataFrame(schema={"patient_id": pl.String})
    table = feature_sets.read(context.store, snapshot)
    titles = {
        name: f"{name} ({unit})" if unit else name for name, unit in table.catalog["feature", "unit"].rows()
    }
    variables = table.rows["patient_id", *titles].rename(titles)
    return (
        variables.group_by("patient_id")
        .agg(pl.when(pl.all().n_unique() == 1).then(pl.all().first()))
        .sort("patient_id")
    )


def _versions(models: list[Model], lineage: pl.DataFrame) -> list[dict[str, str]]:
    current = [model for model in models if model.is_current]
    features = lineage.filter(pl.col("model_id").is_in([model.id for model in current]))
    libraries = [*_LIBRARIES, *sorted({model.learner for model in models} & {"lightgbm", "catboost"})]
    versions = [
        *((f"Model: {model.learner} on {model.representation}", model.id) for model in current),
        *(
            (f"Feature set: {name}", f"{feature_version}, snapshot {snapshot}")
            for name, feature_version, snapshot in features["feature_set", "feature_version", "snapshot_id"]
            .unique()
            .sort(pl.all())
            .rows()
        ),
        *((library, version(library)) for library in libraries),
    ]
    return [{"What": what, "Version": which} for what, which in versions]
