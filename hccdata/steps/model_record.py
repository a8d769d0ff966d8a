"""A stored model: all that scoring needs, whatever has since become of the workspace's files."""

from typing import Any

from pydantic import BaseModel

from hccdata.models.pipeline import Pipeline


class RecordedFeatures(BaseModel):
    feature_version: str
    definition: dict[str, Any] | None
    """The feature set's file, for one that is extracted from images."""
    modality: str | None


class ModelRecord(BaseModel):
    study: dict[str, Any]
    """The study's settings."""
    features: dict[str, RecordedFeatures]
    training_set: str
    """The digest of the table that it was trained on."""
    horizon_days: float | None
    pipeline: Pipeline
