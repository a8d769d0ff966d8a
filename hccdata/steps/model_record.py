"""A stored model: all that scoring needs, whatever has since become of the workspace's files."""

from __future__ import annotations

from typing import Any

from hccdata.models.pipeline import Pipeline
from hccdata.models.plain import Plain
from hccdata.models.pooled import PooledPipeline
from hccdata.store.schema import Model
from hccdata.store.store import Store
from hccdata.workspace import yaml_file
from hccdata.workspace.study import Study


class RecordedFeatures(Plain):
    feature_version: str
    definition: dict[str, Any] | None
    """The feature set's file, for one that is extracted from images."""
    modality: str | None


class ModelRecord(Plain):
    study: dict[str, Any]
    """The study's settings, with every default resolved."""
    features: dict[str, RecordedFeatures]
    """Those that scoring needs."""
    training_set: str
    """The digest of the study's table."""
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

    @classmethod
    def of(cls, store: Store, model: Model) -> ModelRecord:
        return cls.model_validate_json(store.blobs.get(model.blob))

    @property
    def is_pooled(self) -> bool:
        return isinstance(self.pipeline, PooledPipeline)

    @property
    def leading(self) -> Pipeline:
        return self.pipeline.leading if isinstance(self.pipeline, PooledPipeline) else self.pipeline

    def settings(self) -> Study:
        return yaml_file.validate(self.study, Study, "the model's record")
