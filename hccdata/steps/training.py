"""The step that validates and trains a study's models."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.digests import digest_of, short_id
from hccdata.models.training_set import features_of
from hccdata.steps.as_trained import expressions_of
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.fold_checkpoint import FoldCheckpoint
from hccdata.steps.readers import mask_was_trained_on
from hccdata.steps.step import Step
from hccdata.steps.training_sets import (
    LINEAGE_OF_ROWS,
    ROWS,
    SECOND_READING,
    TrainingSet,
    feature_step,
    parts_in,
)
from hccdata.store.schema import FeatureVersion, Model, Snapshot
from hccdata.store.store import Draft
from hccdata.store.tables.models import ATTRIBUTIONS, EVENT_PROBABILITIES, METRICS, PREDICTIONS, SELECTIONS
from hccdata.store.tables.parts import PART_VOTES, PART_WEIGHTS
from hccdata.store.tables.table import Table
from hccdata.store.tables.training_sets import LINEAGE
from hccdata.workspace.folder import WorkspaceFolder

if TYPE_CHECKING:
    from hccdata.models.validation import Trained

TRAINING_VERSION = 1


@dataclass(frozen=True)
class Training(Step):
    """A model per horizon and candidate, with metrics and predictions from validation that splits by patient."""

    stage = "models"
    table = METRICS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [TrainingSet(self.name)]

    def only_cohort(self, workspace: WorkspaceFolder) -> str:
        return workspace.study(self.name).train_on

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        snapshot = context.require(TrainingSet(self.name), cohort)
        versions = context.store.read(snapshot, LINEAGE_OF_ROWS)["feature_version"].unique().sort().to_list()
        study, label = context.workspace.study(self.name), context.workspace.label("studies", self.name)
        clinical = context.upstream(Clinical(), cohort) if study.subgroups else None
        return {
            label: digest_of(TRAINING_VERSION, self._settings(context), study.subgroups, study.acknowledge),
            TrainingSet(self.name).key: digest_of(_learnt_from(snapshot), versions),
        } | ({Clinical().key: clinical.digest} if clinical else {})

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.models.validation import train
        from hccdata.steps.model_record import ModelRecord
        from hccdata.steps.study_patients import subgroups

        store, study = context.store, context.workspace.study(self.name)
        label, snapshot = (
            context.workspace.label("studies", self.name),
            context.require(TrainingSet(self.name), cohort),
        )
        rows, lineage = store.read(snapshot, ROWS), store.read(snapshot, LINEAGE_OF_ROWS)
        features = {name: _recorded_features(context, cohort, name) for name in sorted(study.features)}
        groups = subgroups(context, cohort, rows, study.subgroups, label)
        self._guard(
            context, cohort, rows, extracted=[name for name, one in features.items() if one["definition"]]
        )
        settings = self._settings(context)
        checkpoint = FoldCheckpoint(
            store, self.name, digest_of(TRAINING_VERSION, settings, _learnt_from(snapshot))
        )
        in_sample = mask_was_trained_on(context, cohort, (one["definition"] for one in features.values()))
        models, tables = [], defaultdict(list)
        second = store.read(snapshot, SECOND_READING) if SECOND_READING in snapshot.tables else None
        parts = {name: store.read_table(digest) for name, digest in parts_in(snapshot.tables).items()}
        for trained in train(rows, study, context.executor, checkpoint, groups, label, second, parts):
            target, representation = trained.plan.sample.target, trained.candidate.representation
            record = ModelRecord(
                study=settings,
                features={name: features[name] for name in (parts if representation.parts else features)},
                training_set=snapshot.tables[ROWS],
                second_reading=snapshot.tables.get(SECOND_READING),
                parts=parts_in(snapshot.tables),
                held_out_rows=trained.plan.held_out.tolist(),
                horizon_days=target.horizon_days,
                classes=target.classes,
                learner=trained.candidate.space.learner,
                representation=representation.name,
                is_comparator=representation.is_comparator,
                pipeline=trained.pipeline,
            )
            blob = store.blobs.put(record.model_dump_json().encode())
            model = Model(
                id=short_id(TRAINING_VERSION, self.name, blob),
                study=self.name,
                cohort=cohort,
                is_chosen=trained.is_chosen,
                is_current=trained.is_chosen and not study.retraining,
                blob=blob,
                **record.model_dump(include={"learner", "representation", "horizon_days"}),
            )
            models.append(model)
            for name, frame in _tables(
                trained, lineage, in_sample, study=self.name, cohort=cohort, model_id=model.id
            ).items():
                tables[name].append(frame)
        checkpoint.clear()
        return Draft(
            {name: pl.concat(parts) for name, parts in tables.items()}, models=models, computed=len(models)
        )

    def _guard(self, context: Context, cohort: str, rows: pl.DataFrame, extracted: list[str]) -> None:
        from hccdata.models.guards import check_shared
        from hccdata.models.leaks import check_leaks
        from hccdata.models.representations import feature_set_of
        from hccdata.models.twins import measurements_of, twins
        from hccdata.steps.study_patients import marks

        study, label = context.workspace.study(self.name), context.workspace.label("studies", self.name)
        written = [name for name in features_of(rows).columns if feature_set_of(name, study) not in extracted]
        check_leaks(rows, written, study, label)
        pairs = twins(marks(context, cohort, rows, measurements_of(rows)))
        check_shared(pairs, f'in "{cohort}" twice, and could fall on both sides of a split', study, label)

    def _settings(self, context: Context) -> dict[str, Any]:
        """The study with its defaults resolved, less what cannot change its models."""
        study = context.workspace.study(self.name)
        resolved = {
            "features": sorted(study.features),
            "learners": sorted(set(study.learners)),
            "selection": {name: study.selection_for(name) for name in sorted(study.features)},
        }
        settings = study.model_copy(update=resolved).model_dump(
            mode="json", exclude={"external", "subgroups", "acknowledge", "report", "retraining"}
        )
        # In one order, since a model's id is the digest of its record.
        return json.loads(json.dumps(settings, sort_keys=True))


def _learnt_from(training_set: Snapshot) -> list[str | None]:
    tables = training_set.tables
    return [tables[ROWS], tables.get(SECOND_READING), *parts_in(tables).values()]


def _tables(
    trained: Trained, lineage: pl.DataFrame, in_sample: pl.Expr, **keys: str
) -> dict[str, pl.DataFrame]:
    from hccdata.models.part_tables import weight_rows

    predictions = trained.predictions.with_columns(
        out_of_fold=True, was_trained_on=False, mask_was_trained_on=in_sample
    )
    contents: list[tuple[Table, Any]] = [
        (METRICS, trained.metrics),
        (PREDICTIONS, predictions),
        (EVENT_PROBABILITIES, trained.event_probabilities),
        (SELECTIONS, trained.selections),
        (ATTRIBUTIONS, trained.attributions),
        (PART_VOTES, trained.part_votes),
        (PART_WEIGHTS, weight_rows(trained.pipeline)),
        (LINEAGE, lineage),
    ]
    return {table.name: table.frame(rows, **keys) for table, rows in contents}


def _recorded_features(context: Context, cohort: str, name: str) -> Any:
    store, snapshot = context.store, context.require(feature_step(name), cohort)
    recorded: dict[str, Any] = {
        "feature_version": snapshot.feature_version,
        "definition": None,
        "modality": None,
    }
    if name == Clinical().name:
        recorded["expressions"] = expressions_of(context.workspace, cohort)
    if "image_filter" in snapshot.tables:
        [version] = store.catalog.rows(FeatureVersion, id=snapshot.feature_version)
        recorded["definition"] = version.definition | {
            "images": json.loads(store.read(snapshot, "image_filter").item())
        }
        recorded["modality"] = store.read(snapshot, "members")["modality"].max()
    if "slide_filter" in snapshot.tables:
        [version] = store.catalog.rows(FeatureVersion, id=snapshot.feature_version)
        recorded["definition"] = version.definition | json.loads(store.read(snapshot, "slide_filter").item())
    return recorded
