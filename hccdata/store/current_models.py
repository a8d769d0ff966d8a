"""Which of a study's models are current, and why. Every change goes through here, so that the past can be queried."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, select, update

from hccdata.store.schema import Decision, Model, Tenure

PROMOTED, WAITS, REJECTED, RETIRED = "promoted", "waits", "rejected", "retired"
ROLLED_BACK, PINNED, UNPINNED, KEPT = "rolled_back", "pinned", "unpinned", "kept"
FIRST = "there was no current model to compare it with"
UNCHECKED = "the study has no standing hold-out, so its newest model is current"
IS_PINNED = "the current model is pinned"


class Standing:
    """A study's models and the decisions about them, as one transaction sees them."""

    def __init__(self, session: Session, study: str) -> None:
        self.models = {one.id: one for one in session.exec(select(Model).filter_by(study=study))}
        self.current = {one.horizon_days: one for one in self.models.values() if one.is_current}
        self.decisions = session.exec(
            select(Decision).filter_by(study=study).order_by(col(Decision.id))
        ).all()
        self.last = {one.model_id: one for one in self.decisions if one.verdict != KEPT}
        self.newest = {
            one.horizon_days: one for one in self.decisions if not one.by_person and one.verdict != RETIRED
        }
        """Of each horizon, what the rule made of the latest training."""

    def verdict(self, model: Model | None) -> str | None:
        return self.last[model.id].verdict if model and model.id in self.last else None

    def is_pinned(self, horizon_days: float | None) -> bool:
        return self.verdict(self.current.get(horizon_days)) == PINNED

    def is_undecided(self, model: Model) -> bool:
        """A model is judged once, so that training it again undoes no person's decision."""
        judged, current = self.newest.get(model.horizon_days), self.current.get(model.horizon_days)
        return not current or model.id not in (current.id, judged and judged.model_id)

    def returns(self, models: Iterable[Model]) -> list[Decision]:
        """Earlier data give an earlier model. If that is the current one, whichever was trained since waits no more."""
        return [
            decision(model, KEPT, "training gave the current model again")
            for model in models
            if self.models[model.id].is_current
            if (judged := self.newest.get(model.horizon_days)) and judged.model_id != model.id
        ]

    def retirements(self, kept_horizons: Collection[float | None]) -> list[Decision]:
        return [
            decision(model, RETIRED, "the study no longer has its horizon")
            for horizon, model in self.current.items()
            if horizon not in kept_horizons and not self.is_pinned(horizon)
        ]


def decision(model: Model, verdict: str, reason: str, **facts: Any) -> Decision:
    return Decision(
        study=model.study,
        horizon_days=model.horizon_days,
        model_id=model.id,
        verdict=verdict,
        reason=reason,
        **facts,
    )


def take_over(session: Session, study: str, models: Collection[Model], at: datetime) -> None:
    """These become the study's current models without a comparison, except where one is pinned."""
    standing = Standing(session, study)
    decisions = [
        decision(model, WAITS, IS_PINNED)
        if standing.is_pinned(model.horizon_days)
        else decision(model, PROMOTED, UNCHECKED)
        for model in filter(standing.is_undecided, models)
    ]
    decisions += standing.returns(models) + standing.retirements({model.horizon_days for model in models})
    decide(session, decisions, at)


def decide(session: Session, decisions: Iterable[Decision], at: datetime) -> None:
    """Records them and carries them out."""
    for one in decisions:
        models = session.exec(select(Model).filter_by(study=one.study, is_current=True))
        current = {model.horizon_days: model.id for model in models}
        one.previous_id, one.decided_at = current.get(one.horizon_days), at
        if one.verdict in (PROMOTED, ROLLED_BACK, PINNED):
            current[one.horizon_days] = one.model_id
        elif one.verdict == RETIRED:
            current.pop(one.horizon_days, None)
        session.add(one)
        make_current(session, one.study, current.values(), at)


def make_current(session: Session, study: str, model_ids: Collection[str], at: datetime) -> None:
    """Afterwards these, and no other models of the study, are current."""
    for model in session.exec(select(Model).filter_by(study=study)).all():
        if model.is_current != (model.id in model_ids):
            model.is_current = not model.is_current
            if model.is_current:
                session.add(Tenure(model_id=model.id, started_at=at))
            else:
                session.exec(update(Tenure).filter_by(model_id=model.id, ended_at=None).values(ended_at=at))
