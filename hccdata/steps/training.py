"""The step that validates and trains a study's models."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl

from hccdata.digests import digest_of, short_id
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.steps.training_sets import LINEAGE_OF_ROWS, ROWS, TrainingSet, feature_step
from hccdata.store.schema import FeatureVersion, Model
from hccdata.store.store import Draft
from hccdata.store.tables.models import METRICS, PREDICTIONS
from hccdata.store.tables.training_sets import LINEAGE
from hccdata.workspace.folder import WorkspaceFolder

TRAINING_VERSION = 1


@dataclass(frozen=True)
class Training(Step):
    """A model per horizon, with cross-validated metrics and out-of-fold predictions. Folds split by patient."""

    stage = "models"
    table = METRICS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [TrainingSet(self.name)]

    def only_cohort(self, workspace: WorkspaceFolder) -> str:
        return workspace.study(self.name).train_on

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        snapshot = context.require(TrainingSet(self.name), cohort)
        versions = context.store.read(snapshot, LINEAGE_OF_ROWS)["feature_version"].unique().sort().to_list()
        return {
            context.workspace.label("studies", self.name): digest_of(
                TRAINING_VERSION, self._settings(context)
            ),
            TrainingSet(self.name).key: digest_of(snapshot.tables[ROWS], versions),
        }

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.models.validation import train
        from hccdata.steps.model_record import ModelRecord

        store, study = context.store, context.workspace.study(self.name)
        snapshot = context.require(TrainingSet(self.name), cohort)
        lineage = store.read(snapshot, LINEAGE_OF_ROWS)
        features = {name: _recorded_features(context, cohort, name) for name in sorted(study.features)}
        models, metrics, predictions, lineages = [], [], [], []
        for trained in train(store.read(snapshot, ROWS), study, context.executor):
            record = ModelRecord(
                study=self._settings(context),
                features=features,
                training_set=snapshot.tables[ROWS],
                horizon_days=trained.horizon_days,
                pipeline=trained.pipeline,
            )
            blob = store.blobs.put(record.model_dump_json().encode())
            model = Model(
                id=short_id(TRAINING_VERSION, self.name, blob),
                study=self.name,
                cohort=cohort,
                learner=trained.learner,
                representation=" + ".join(sorted(study.features)),
                horizon_days=trained.horizon_days,
                is_current=True,
                blob=blob,
            )
            keys = {"study": self.name, "cohort": cohort, "model_id": model.id}
            models.append(model)
            metrics.append(METRICS.frame(trained.metrics, **keys))
            predictions.append(
                PREDICTIONS.frame(trained.predictions, out_of_fold=True, was_trained_on=False, **keys)
            )
            lineages.append(LINEAGE.frame(lineage, **keys))
        tables = {METRICS.name: metrics, PREDICTIONS.name: predictions, LINEAGE.name: lineages}
        return Draft(
            {name: pl.concat(parts) for name, parts in tables.items()}, models=models, computed=len(models)
        )

    def _settings(self, context: Context) -> dict[str, Any]:
        """The study, less what cannot change its models."""
        study = context.workspace.study(self.name)
        return study.model_dump(mode="json", exclude={"external", "horizons"}) | {
            "features": sorted(study.features),
            "horizons": [f"{days} days" for days in sorted(set(study.horizons))],
        }


def _recorded_features(context: Context, cohort: str, name: str) -> Any:
    store, snapshot = context.store, context.require(feature_step(name), cohort)
    recorded: dict[str, Any] = {
        "feature_version": snapshot.feature_version,
        "definition": None,
        "modality": None,
    }
    if "image_filter" in snapshot.tables:
        [version] = store.catalog.rows(FeatureVersion, id=snapshot.feature_version)
        recorded["definition"] = version.definition | {
            "images": json.loads(store.read(snapshot, "image_filter").item())
        }
        recorded["modality"] = store.read(snapshot, "members")["modality"].max()
    return recorded
