"""What a person can decide about a study's current models: promote, pin, unpin and roll back."""

from collections.abc import Callable, Sequence

from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.steps.context import Context
from hccdata.steps.promotion import Promotion
from hccdata.store.current_models import (
    PINNED,
    PROMOTED,
    REJECTED,
    ROLLED_BACK,
    UNPINNED,
    WAITS,
    Standing,
    decide,
    decision,
)
from hccdata.store.publish import publish
from hccdata.store.schema import Decision, Model, now
from hccdata.workspace.study import Study

BY_COMMAND = "a person decided so"

Choice = Callable[[Standing, Study, Model | None], list[Decision]]


def overrule(context: Context, study: str, choice: Choice, model_id: str | None) -> list[Decision]:
    """It waits for a comparison that is under way, whose verdict would otherwise be about another current model."""
    store, definition = context.store, context.workspace.study(study)
    lock = store.lock(definition.train_on, Promotion.stage, study)
    with store.in_use(), lock, store.catalog.writing() as session:
        standing = Standing(session, study)
        if not standing.models:
            raise HccdataError(f'Study "{study}" has no model yet.')
        if model_id and model_id not in standing.models:
            advice = suggestion(model_id, standing.models)
            raise DefinitionError(f'Study "{study}" has no model "{model_id}". {advice}')
        decisions = choice(standing, definition, standing.models[model_id] if model_id else None)
        for one in decisions:
            one.by_person = True
        decide(session, decisions, now())
    publish(store)
    return decisions


def promote(standing: Standing, study: Study, named: Model | None) -> list[Decision]:
    """The named model, or those that wait."""
    if named:
        if named.is_current:
            raise HccdataError(f"Model {named.id} is current already.")
        return _replacing(standing, [named], PROMOTED)
    newest = [standing.models.get(one.model_id) for one in standing.newest.values()]
    horizons: list[float | None] = [*study.horizons] or [None]
    candidates = [one for one in newest if one and one.horizon_days in horizons]
    if not (waiting := [one for one in candidates if standing.verdict(one) == WAITS]):
        rejected = next((one.id for one in candidates if standing.verdict(one) == REJECTED), None)
        advice = f" To promote the rejected one regardless, add --model {rejected}." if rejected else ""
        raise HccdataError(f"No model waits for a person.{advice}")
    return _replacing(standing, waiting, PROMOTED) + standing.retirements(horizons)


def pin(standing: Standing, study: Study, named: Model | None) -> list[Decision]:
    """The named model, which becomes current, or the current ones."""
    if not (models := [named] if named else list(standing.current.values())):
        raise HccdataError("No model is current. Name one with --model.")
    return _replacing(standing, [one for one in models if standing.verdict(one) != PINNED], PINNED)


def unpin(standing: Standing, study: Study, named: Model | None) -> list[Decision]:
    models = [named] if named else standing.current.values()
    if not (pinned := [one for one in models if standing.verdict(one) == PINNED]):
        raise HccdataError(f"Model {named.id} is not pinned." if named else "No model is pinned.")
    return [decision(one, UNPINNED, BY_COMMAND) for one in pinned]


def roll_back(standing: Standing, study: Study, named: Model | None) -> list[Decision]:
    """To the named model, or else undoes the latest promotion of those that stand. Each call goes further back."""
    if named:
        if named.is_current:
            raise HccdataError(f"Model {named.id} is current already.")
        return _replacing(standing, [named], ROLLED_BACK)
    arrivals = {
        one.model_id: one
        for one in standing.decisions
        if one.verdict in (PROMOTED, PINNED) and one.previous_id != one.model_id
    }
    standing_ones = [arrivals[one.id] for one in standing.current.values() if one.id in arrivals]
    undoable = [one for one in standing_ones if one.previous_id in standing.models]
    if not undoable:
        raise HccdataError(
            "The store has no model that the current ones replaced. Name one from the view `models` with --model."
        )
    latest = max(one.decided_at for one in undoable)
    earlier = [standing.models[str(one.previous_id)] for one in undoable if one.decided_at == latest]
    return _replacing(standing, earlier, ROLLED_BACK)


def _replacing(standing: Standing, models: Sequence[Model], verdict: str) -> list[Decision]:
    for model in models:
        if model.needs_retraining:
            raise HccdataError(
                f"Model {model.id} learnt from a patient who has been forgotten. Choose one that was trained since."
            )
        if standing.is_pinned(model.horizon_days):
            raise HccdataError(
                f"Model {standing.current[model.horizon_days].id} is pinned. "
                f"First run `hccdata unpin {model.study}`."
            )
    return [decision(model, verdict, BY_COMMAND) for model in models]
