"""Gathers from the store what a report is written from."""

from importlib.metadata import version

import polars as pl

from hccdata.models.pipeline import Pipeline
from hccdata.report.results import ModelFacts, Results
from hccdata.steps import feature_sets
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.model_record import ModelRecord
from hccdata.steps.patients import Patients
from hccdata.steps.roi_features import OUTLINES
from hccdata.steps.scoring import Scoring
from hccdata.steps.slide_review import overlays
from hccdata.steps.study_patients import subgroups
from hccdata.steps.training import Training
from hccdata.steps.training_sets import LINEAGE_OF_ROWS, ROWS, SECOND_READERS, TrainingSet
from hccdata.store.schema import Model, Snapshot
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.models import ATTRIBUTIONS, EVENT_PROBABILITIES, METRICS, PREDICTIONS, SELECTIONS
from hccdata.store.tables.parts import PART_VOTES, PART_WEIGHTS
from hccdata.store.tables.patients import INCLUSION
from hccdata.store.tables.training_sets import EXCLUSIONS, LINEAGE

OVERLAYS = 4
_LIBRARIES = ("hccdata", "numpy", "scipy", "scikit-learn")


def results_of(context: Context, name: str, cohort: str) -> Results:
    store, defined = context.store, context.workspace.study(name)
    trained, is_training = context.require(Training(name), defined.train_on), cohort == defined.train_on
    joined = context.require(TrainingSet(name) if is_training else Scoring(name), cohort)
    evaluated = trained if is_training else joined
    predictions, rows = store.read(evaluated, PREDICTIONS.name), store.read(joined, ROWS)
    latest = set(store.read(trained, PREDICTIONS.name)["model_id"]) & set(predictions["model_id"])
    models = [model for model in store.catalog.rows(Model, study=name) if model.id in latest]
    models.sort(key=lambda model: (model.horizon_days or 0, model.representation, model.learner))
    records = [ModelRecord.of(store, model) for model in models]
    study = (
        records[0]
        .settings()
        .model_copy(update={key: getattr(defined, key) for key in ("report", "acknowledge")})
    )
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
        training_clinical=None
        if is_training
        else _clinical(context, defined.train_on).join(
            store.read_table(records[0].training_set), "patient_id", "semi"
        ),
        images=store.read(images, IMAGES.name) if images else IMAGES.frame(),
        subgroups={title: rows["patient_id"].filter(members).to_list() for title, members in groups.items()},
        models=[_facts(model, record) for model, record in zip(models, records, strict=True)],
        metrics=store.read(evaluated, METRICS.name),
        predictions=PREDICTIONS.frame(predictions),
        event_probabilities=store.read(evaluated, EVENT_PROBABILITIES.name),
        selections=store.read(trained, SELECTIONS.name),
        attributions=store.read(trained, ATTRIBUTIONS.name),
        part_votes=store.read(evaluated, PART_VOTES.name) if study.parts else PART_VOTES.frame(),
        part_weights=store.read(trained, PART_WEIGHTS.name) if study.parts else PART_WEIGHTS.frame(),
        overlays=_overlays(context, store.read(joined, LINEAGE_OF_ROWS if is_training else LINEAGE.name)),
        second_readings=_second_readings(context, name, defined.train_on),
        versions=_versions(models, store.read(evaluated, LINEAGE.name)),
    )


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
    snapshot = context.require(TrainingSet(name), cohort)
    rows = context.store.read(snapshot, SECOND_READERS).rows() if SECOND_READERS in snapshot.tables else []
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
