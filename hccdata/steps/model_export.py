"""Writes a study's models for another workspace, without anything of one patient or this machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.clinical.expressions import Expressions
from hccdata.errors import DefinitionError, HccdataError, about, some_of
from hccdata.features.extractor import BUILT_IN
from hccdata.models.contributions import prepared
from hccdata.models.disclosure import disclosures, rare_categories
from hccdata.models.sample import batches_of, patients_of
from hccdata.models.scoring import parts_for
from hccdata.steps.context import Context
from hccdata.steps.model_file import AGGREGATES, Contents, SharedModel, write_file
from hccdata.steps.model_import import with_portable_backbone
from hccdata.steps.model_record import ModelRecord, Origin, RecordedFeatures
from hccdata.steps.recognition import mark_filter
from hccdata.steps.scoring import Scoring
from hccdata.steps.stored_models import made_in
from hccdata.store.schema import Model
from hccdata.store.store import Store
from hccdata.workspace.study import ELSEWHERE

_OF_THIS_COHORT = {"patient_id", "site", "index_date"}
"""A rule that reads these says who was at hand, not whom the model is for."""
_ALWAYS = (
    "It has no patient's row or id. Of each feature it has quantiles, a rounded range, and the counts of its "
    "categories. A median or a clipping limit can be one patient's value.",
    "It recognises the training patients' files, so whoever has one of those can tell that it was trained on.",
)


def export_models(context: Context, study: str, model_id: str | None, file: Path) -> list[str]:
    """Returns what to know before sharing the file."""
    store, workspace = context.store, context.workspace
    if workspace.study(study).is_imported:
        raise DefinitionError(f'"{study}" was imported. Pass on the file that it came in.')
    if file.exists():
        raise DefinitionError(f"{file} exists. Name another file, or remove it.")
    notes, shared = list(_ALWAYS), []
    with store.in_use():
        for model in Scoring(study, model_id=model_id).models(context):
            if model.needs_retraining:
                raise HccdataError(
                    f"Model {model.id} learnt from a patient who has been forgotten. Retrain it first."
                )
            record = ModelRecord.of(store, model)
            notes += _disclosed(store, record)
            shared.append(
                SharedModel(
                    record=_shared(context, model, record, notes), aggregates=_aggregates(store, model)
                )
            )
        contents = Contents(study=study, models=shared)
        weights = {digest: store.blobs.get(digest) for digest in contents.segmenters()}
    if weights:
        notes.append(
            "It has a segmenter's weights, which list the SHA-256 of each file that it was trained on."
        )
    with about(file):
        write_file(file, contents, weights)
    return list(dict.fromkeys(notes))


def _disclosed(store: Store, record: ModelRecord) -> Iterator[str]:
    rows, study = record.trained_on(store), record.settings()
    parts = parts_for(rows, record.part_tables(store), record.pipeline, study)
    yield from disclosures(
        prepared(rows, parts, batches_of(rows, study), record.pipeline, record.classes), patients_of(rows)
    )


def _shared(context: Context, model: Model, record: ModelRecord, notes: list[str]) -> ModelRecord:
    workspace, study = context.workspace, record.settings()
    summary = record.summary(context.store).to_share(record.pipeline)
    notes += rare_categories(summary)
    local = [name for name, rule in study.include.items() if Expressions().names_in(rule) & _OF_THIS_COHORT]
    if local:
        notes.append(f"These rules of `include` read ids, sites or dates, and stay behind: {some_of(local)}.")
    features = {name: _features(name, one, notes) for name, one in record.features.items()}
    segmenters = {name for one in features.values() for name in (one.definition or {}).get("segmenters", ())}
    settings = record.study | {
        "train_on": ELSEWHERE,
        "include": {name: rule for name, rule in study.include.items() if name not in local},
        "reader": [name for name in study.reader if name in segmenters]
        if set(study.reader) <= segmenters
        else [],
    }
    origin = Origin(
        model_id=model.id,
        is_synthetic=model.cohort in workspace.synthetic_cohorts(),
        summary=summary,
        marks=mark_filter(context, model, record),
    )
    return record.without_patients().model_copy(
        update={"study": settings, "features": features, "origin": origin}
    )


def _features(name: str, recorded: RecordedFeatures, notes: list[str]) -> RecordedFeatures:
    if recorded.definition is None:
        return recorded
    definition = with_portable_backbone(name, recorded.definition)
    if definition != recorded.definition:
        notes.append(
            f'Send the backbone of "{name}" too: the other workspace needs it in {definition["params"]["weights"]}.'
        )
    if definition["extractor"] not in BUILT_IN:
        notes.append(
            f'"{name}" needs the plug-in {definition["extractor"]}, and has its parameters: {definition["params"]}.'
        )
    images = definition.get("images", {})
    # People's names stay here.
    if not set(images.get("reader", ())) <= set(definition.get("segmenters", ())):
        definition = definition | {"images": images | {"reader": []}}
    return recorded.model_copy(update={"definition": definition})


def _aggregates(store: Store, model: Model) -> dict[str, list[dict[str, Any]]]:
    """A subgroup may be a few patients, and a feature that only a fold selected may name a rare category."""
    snapshot, found = made_in(store, model), {}
    for name in sorted(AGGREGATES.keys() & snapshot.tables.keys()):
        rows = store.read(snapshot, name).filter(model_id=model.id).drop("study", "cohort", "model_id")
        rows = rows.filter(pl.col("subgroup").is_null()) if "subgroup" in rows.columns else rows
        found[name] = (
            (rows.filter("is_in_model") if "is_in_model" in rows.columns else rows).fill_nan(None).to_dicts()
        )
    return found
