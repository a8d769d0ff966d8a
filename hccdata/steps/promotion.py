"""The step that decides whether a study's newly trained models become current."""

from dataclasses import dataclass

import polars as pl

from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.steps.training import Training
from hccdata.store.current_models import Standing
from hccdata.store.schema import Model
from hccdata.store.store import Draft
from hccdata.store.tables.models import PREDICTIONS
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class Promotion(Step):
    """One decision per horizon: a new model becomes current if it is not inferior on the standing hold-out."""

    stage = "promotions"

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Training(self.name)]

    def only_cohort(self, workspace: WorkspaceFolder) -> str:
        return workspace.study(self.name).train_on

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        """Not the hold-out: a model that was judged again whenever it grew would pass by luck in the end."""
        return {Training(self.name).key: " ".join(model.id for model in self._candidates(context, cohort))}

    def build(self, context: Context, cohort: str) -> Draft:
        from hccdata.steps.judgement import decisions_on

        candidates = self._candidates(context, cohort)
        decisions = decisions_on(context, candidates, standing_of(context, self.name))
        tables = {"candidates": pl.DataFrame({"model_id": [model.id for model in candidates]})}
        return Draft(tables, decisions=decisions, computed=len(decisions))

    def _candidates(self, context: Context, cohort: str) -> list[Model]:
        snapshot = context.require(Training(self.name), cohort)
        trained = set(context.store.read(snapshot, PREDICTIONS.name)["model_id"].unique())
        chosen = context.store.catalog.rows(Model, study=self.name, is_chosen=True)
        return sorted((one for one in chosen if one.id in trained), key=lambda one: one.horizon_days or 0)


def deciding_step(workspace: WorkspaceFolder, study: str) -> Step:
    """The step after which a study's current models are settled."""
    return Promotion(study) if workspace.study(study).retraining else Training(study)


def standing_of(context: Context, study: str) -> Standing:
    with context.store.catalog.reading() as session:
        return Standing(session, study)


def outlasts_its_cohort(context: Context, study: str) -> bool:
    """Whether a study that moves to another training cohort keeps its current models until they are replaced."""
    standing = standing_of(context, study)
    return bool(context.workspace.study(study).retraining) or any(map(standing.is_pinned, standing.current))
