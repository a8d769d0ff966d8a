"""The step that scores a cohort with stored models."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.steps.as_trained import as_trained, check_expressions
from hccdata.steps.context import Context
from hccdata.steps.features import Features
from hccdata.steps.patients import Patients, ingested
from hccdata.steps.promotion import deciding_step
from hccdata.steps.readers import mask_was_trained_on
from hccdata.steps.roi_features import RoiFeatures
from hccdata.steps.step import Step
from hccdata.steps.stored_models import made_in
from hccdata.steps.training import Training
from hccdata.steps.training_sets import (
    LINEAGE_OF_ROWS,
    ROWS,
    TrainingSet,
    feature_step,
    needed,
    parts_in,
    study_tables,
)
from hccdata.store.schema import Model, Snapshot
from hccdata.store.store import Draft
from hccdata.store.tables.models import EVENT_PROBABILITIES, METRICS, PREDICTIONS
from hccdata.store.tables.parts import PART_VOTES
from hccdata.store.tables.provenance import FAILURES
from hccdata.store.tables.scoring import CONTRIBUTIONS, DRIFT, OUT_OF_RANGE
from hccdata.store.tables.training_sets import LINEAGE
from hccdata.workspace import yaml_file
from hccdata.workspace.feature_set import FeatureSet
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.study import CLINICAL

if TYPE_CHECKING:
    from hccdata.models.training_summary import TrainingSummary
    from hccdata.steps.model_record import ModelRecord, RecordedFeatures

SCORING_VERSION = 2
ASKED_FOR = "the model that was asked for"


@dataclass(frozen=True)
class Scoring(Step):
    """One row per patient and model, from the feature versions that the model was trained with."""

    on_request: bool = False
    """Whether the user asked for this cohort, which the study then need not list as external."""
    model_id: str | None = None
    stage = "predictions"
    table = PREDICTIONS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        if workspace.study(self.name).is_imported:
            return [Patients()]
        return [deciding_step(workspace, self.name), *TrainingSet(self.name).upstream(workspace)]

    def why_not(self, context: Context, cohort: str) -> str | None:
        study = context.workspace.study(self.name)
        if self.on_request or cohort in study.external:
            return None
        if cohort == study.train_on:
            return "the training cohort's out-of-fold predictions come with the model"
        return "the study does not list the cohort as external; the study's scoring job scores any cohort"

    def leave_out(self, context: Context, cohort: str) -> None:
        """Scores that were asked for earlier stay."""

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        read = ingested(context, cohort) | {Patients(): context.require(Patients(), cohort)}
        study = context.workspace.study(self.name)
        own_names = [study.outcome, study.reader] if study.is_imported else []
        # Whichever model was asked for, the scores are stale once another becomes current.
        current = context.store.catalog.rows(Model, study=self.name, is_current=True)
        models = sorted(current, key=lambda one: one.id) if self.model_id else self._applied(context, cohort)
        asked = {ASKED_FOR: self.models(context)[0].id} if self.model_id else {}
        return {
            **asked,
            Training(self.name).key: " ".join(model.id for model in models),
            context.workspace.label("studies", self.name): digest_of(
                SCORING_VERSION, study.subgroups, study.acknowledge, cohort in study.external, *own_names
            ),
        } | {step.key: snapshot.digest for step, snapshot in read.items()}

    def models(self, context: Context) -> list[Model]:
        """The one that was asked for, or the current one of each horizon."""
        models = {model.id: model for model in context.store.catalog.rows(Model, study=self.name)}
        if self.model_id and models and self.model_id not in models:
            raise DefinitionError(
                f'Study "{self.name}" has no model "{self.model_id}". {suggestion(self.model_id, models)}'
            )
        chosen = [
            model
            for model in models.values()
            if (model.id == self.model_id if self.model_id else model.is_current)
        ]
        if not chosen:
            study = context.workspace.study(self.name)
            remedy = (
                f"Import one with `hccdata import-model FILE --as {self.name}`"
                if study.is_imported
                else f"Train it with `hccdata run {study.train_on} --study {self.name}`"
            )
            raise HccdataError(f'Study "{self.name}" has no model yet. {remedy}.')
        return sorted(chosen, key=lambda model: (model.horizon_days or 0, model.id))

    def _applied(self, context: Context, cohort: str) -> list[Model]:
        """An external cohort also gets the models that the current ones were compared with.

        Those are the clinical-only ones, or all others where the model was settled beforehand.
        """
        models, store, study = self.models(context), context.store, context.workspace.study(self.name)
        if self.model_id or study.is_imported or cohort not in study.external:
            return models
        alongside = {
            (model_id, model.horizon_days)
            for model in models
            for model_id in store.read(made_in(store, model), PREDICTIONS.name)["model_id"].unique()
        }
        compared = {model.horizon_days for model in models if model.representation != CLINICAL}
        comparators = [
            one
            for one in store.catalog.rows(Model, study=self.name, is_current=False)
            if (one.id, one.horizon_days) in alongside
            if study.final_representation or (one.representation == CLINICAL and one.horizon_days in compared)
        ]
        return models + sorted(comparators, key=lambda model: model.id)

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.steps.model_record import ModelRecord

        models = self._applied(context, cohort)
        parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
        by_training: dict[str, tuple[dict[str, pl.DataFrame], dict[str, Snapshot]]] = {}
        for model in models:
            record, is_comparator = (
                ModelRecord.of(context.store, model),
                not (model.is_current or self.model_id),
            )
            training = record.model_dump_json(include={"study", "features"})
            summary = record.summary(context.store)
            try:
                check_expressions(context, cohort, self.name, record)
                if training not in by_training:
                    by_training[training] = self._rows(context, cohort, record)
                own, read = by_training[training]
                own = own | {ROWS: as_trained(context, cohort, own[ROWS], read, record, summary)}
            except HccdataError:
                # A comparator may need variables that the model itself does not, and that this cohort lacks.
                if is_comparator:
                    continue
                raise
            if model is models[0]:
                joined, snapshots = own, read.values()
            for name, frame in self._score(
                context, cohort, model, record, own, None if is_comparator else summary
            ).items():
                parts[name].append(frame)
        if earlier := context.current(self, cohort):
            for name in parts.keys() & earlier.tables.keys():
                parts[name].append(
                    context.store.read(earlier, name).filter(
                        ~pl.col("model_id").is_in([model.id for model in models])
                    )
                )
        tables = {
            name: pl.concat(frames, how="diagonal").sort("model_id", maintain_order=True)
            for name, frames in parts.items()
        }
        tables |= {name: rows for name, rows in joined.items() if name != LINEAGE_OF_ROWS}
        aside = [
            context.store.read(one, FAILURES.name) for one in snapshots if one.replaced_at and one.failed
        ]
        tables[FAILURES.name] = pl.concat([FAILURES.frame(), *aside])
        return Draft(tables, computed=joined[ROWS].height, failed=sum(one.failed for one in snapshots))

    def _rows(
        self, context: Context, cohort: str, record: ModelRecord
    ) -> tuple[dict[str, pl.DataFrame], dict[str, Snapshot]]:
        snapshots = {
            name: self._features(context, cohort, name, one) for name, one in record.features.items()
        }
        settings = record.settings(context.workspace.study(self.name))
        tables = study_tables(context, cohort, self.name, settings, snapshots, needs_outcome=False)
        return tables, snapshots

    def _features(self, context: Context, cohort: str, name: str, recorded: RecordedFeatures) -> Snapshot:
        if recorded.definition is None:
            return needed(context, feature_step(name), cohort, context.workspace.label("studies", self.name))
        definition = yaml_file.validate(recorded.definition, FeatureSet, "the model's record")
        return (RoiFeatures if definition.is_of_slides else Features)(name).as_recorded(
            context, cohort, definition, recorded.feature_version, recorded.modality
        )

    def _score(
        self,
        context: Context,
        cohort: str,
        model: Model,
        record: ModelRecord,
        joined: dict[str, pl.DataFrame],
        summary: TrainingSummary | None,
    ) -> dict[str, pl.DataFrame]:
        """Without a summary, as for a comparator, the scores are not explained."""
        from hccdata.models.scoring import explain, score
        from hccdata.steps.recognition import seen_in_training
        from hccdata.steps.study_patients import subgroups

        rows, study = joined[ROWS], context.workspace.study(self.name)
        seen = seen_in_training(context, cohort, rows, model, record).implode()
        is_new, parts, settings = ~rows["patient_id"].is_in(seen), parts_in(joined), record.settings(study)
        scored = score(
            rows,
            parts,
            record.pipeline,
            settings,
            record.horizon_days,
            record.classes,
            is_external=is_new.to_numpy() & (cohort != model.cohort),
            subgroups=subgroups(context, cohort, rows, study.subgroups),
        )
        # That a model from elsewhere knows none of a patient's files proves little. Only the user can vouch.
        otherwise = None if record.origin and cohort not in study.external else False
        predictions = scored.predictions.with_columns(
            out_of_fold=False,
            was_trained_on=pl.when(pl.col("patient_id").is_in(seen)).then(True).otherwise(otherwise),
            mask_was_trained_on=mask_was_trained_on(
                context, cohort, (one.definition for one in record.features.values())
            ),
        )
        lineage = joined[LINEAGE_OF_ROWS]
        if cohort == model.cohort:
            # The model's own snapshot holds the lineage of the patients that it was validated on.
            lineage = lineage.join(record.rows(context.store)["patient_id",], "patient_id", "anti")
        keys = {"study": self.name, "cohort": cohort, "model_id": model.id}
        explained = {}
        if summary:
            found = explain(rows, parts, record.pipeline, settings, record.classes, summary, is_new)
            explained = {
                DRIFT.name: DRIFT.frame(found.drift, **keys),
                OUT_OF_RANGE.name: OUT_OF_RANGE.frame(found.out_of_range, **keys),
                CONTRIBUTIONS.name: CONTRIBUTIONS.frame(found.contributions, **keys),
            }
        return {
            PREDICTIONS.name: PREDICTIONS.frame(predictions, **keys),
            EVENT_PROBABILITIES.name: EVENT_PROBABILITIES.frame(scored.event_probabilities, **keys),
            PART_VOTES.name: PART_VOTES.frame(scored.part_votes, **keys),
            METRICS.name: METRICS.frame(scored.metrics, **keys),
            LINEAGE.name: LINEAGE.frame(lineage, **keys),
        } | explained
