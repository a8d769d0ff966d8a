"""A stored model: all that scoring needs, whatever has since become of the workspace's files."""

from __future__ import annotations

from typing import Any

import polars as pl

from hccdata.models.marks import MarkFilter
from hccdata.models.pipeline import Pipeline
from hccdata.models.plain import Plain
from hccdata.models.pooled import PooledPipeline
from hccdata.models.scoring import parts_for
from hccdata.models.training_summary import TrainingSummary, inputs_of
from hccdata.steps.training_sets import ROWS, SECOND_READING, TrainingSet, parts_in
from hccdata.store.schema import FeatureVersion, Model, Snapshot
from hccdata.store.store import Store
from hccdata.workspace import yaml_file
from hccdata.workspace.study import CLINICAL, Study


class RecordedFeatures(Plain):
    feature_version: str
    definition: dict[str, Any] | None
    """The feature set's file, for one that is extracted from images."""
    modality: str | None
    expressions: dict[str, str] = {}
    """The SQL of those clinical variables that were computed from others."""


class Origin(Plain):
    """What stands in for the training set of a model from another workspace."""

    model_id: str
    is_synthetic: bool
    summary: TrainingSummary
    marks: MarkFilter


class ModelRecord(Plain):
    study: dict[str, Any]
    """The study's settings, with every default resolved."""
    features: dict[str, RecordedFeatures]
    """Those that scoring needs."""
    training_set: str | None
    """The digest of the study's table, unless the model has an `origin`."""
    second_reading: str | None = None
    parts: dict[str, str] = {}
    """Likewise of the other tables that were learnt from: these by feature set."""
    held_out_rows: list[int]
    """Those rows of it that the model was not trained on."""
    horizon_days: float | None
    classes: tuple[str, ...]
    learner: str
    representation: str
    is_comparator: bool
    pipeline: Pipeline | PooledPipeline
    """It holds the threshold and the tuned parameters."""
    origin: Origin | None = None

    @classmethod
    def of(cls, store: Store, model: Model) -> ModelRecord:
        record = cls.model_validate_json(store.blobs.get(model.blob))
        if record.parts or record.second_reading or record.origin:
            return record
        # An early record names only its rows. The other tables lie beside them.
        sets = store.catalog.rows(Snapshot, stage=TrainingSet.stage, name=model.study)
        beside = (one for one in sets if one.tables.get(ROWS) == record.training_set)
        nearest = min(beside, key=lambda one: abs(one.created_at - model.created_at), default=None)
        tables = nearest.tables if nearest else {}
        return record.model_copy(
            update={"second_reading": tables.get(SECOND_READING), "parts": parts_in(tables)}
        )

    @property
    def leading(self) -> Pipeline:
        return self.pipeline.leading if isinstance(self.pipeline, PooledPipeline) else self.pipeline

    @property
    def pipelines(self) -> list[Pipeline]:
        if isinstance(self.pipeline, Pipeline):
            return [self.pipeline]
        return [part.pipeline for part in self.pipeline.parts.values()]

    def settings(self, defined: Study | None = None) -> Study:
        """An imported model takes this workspace's names for the outcome and the readers from its `defined` study."""
        study = yaml_file.validate(self.study, Study, "the model's record")
        if self.origin and defined:
            return study.model_copy(update={"outcome": defined.outcome, "reader": defined.reader})
        return study

    def without_patients(self) -> ModelRecord:
        return self.model_copy(
            update={"training_set": None, "second_reading": None, "parts": {}, "held_out_rows": []}
        )

    def rows(self, store: Store) -> pl.DataFrame:
        assert self.training_set
        return store.read_table(self.training_set)

    def trained_on(self, store: Store) -> pl.DataFrame:
        return self.rows(store).filter(~pl.int_range(pl.len()).is_in(self.held_out_rows))

    def part_tables(self, store: Store) -> dict[str, pl.DataFrame]:
        return {name: store.read_table(digest) for name, digest in self.parts.items()}

    def summary(self, store: Store) -> TrainingSummary:
        """That of a model from this workspace is made afresh, so that it holds nothing of a forgotten patient."""
        if self.origin:
            return self.origin.summary
        rows, units = self.trained_on(store), {}
        if CLINICAL in self.features:
            [version] = store.catalog.rows(FeatureVersion, id=self.features[CLINICAL].feature_version)
            units = {name: unit for name, _, unit, *_ in version.definition["columns"]}
        parts = parts_for(rows, self.part_tables(store), self.pipeline, self.settings())
        return TrainingSummary.of(rows, inputs_of(rows, parts, self.pipeline), units)
