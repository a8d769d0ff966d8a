"""Finds stored models, and the snapshots that they were made in."""

from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.store.references import cells_of
from hccdata.store.schema import Model, Snapshot
from hccdata.store.store import Store
from hccdata.store.tables.training_sets import LINEAGE
from hccdata.workspace.study import ELSEWHERE


def model_with_id(store: Store, model_id: str) -> Model:
    models = {model.id: model for model in store.catalog.rows(Model)}
    if model_id not in models:
        raise DefinitionError(
            f'There is no model "{model_id}"; the view `models` lists them. {suggestion(model_id, models)}'
        )
    return models[model_id]


def made_in(store: Store, model: Model) -> Snapshot:
    """It holds the model's validation, and need not be the study's latest."""
    snapshots = store.catalog.rows(Snapshot, stage="models", name=model.study, cohort=model.cohort)
    table = None if model.cohort == ELSEWHERE else LINEAGE.name
    for snapshot in sorted(snapshots, key=lambda one: one.created_at, reverse=True):
        if model.id in cells_of(store, [snapshot], "model_id", table):
            return snapshot
    raise HccdataError(f"The store has lost the validation of model {model.id}. See `hccdata verify`.")
