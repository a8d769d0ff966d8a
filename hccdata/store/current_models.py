"""Which of a study's models are current. Every change goes through here, so that the past can be queried."""

from collections.abc import Collection
from datetime import datetime

from sqlmodel import Session, select, update

from hccdata.store.schema import Model, Tenure


def make_current(session: Session, study: str, model_ids: Collection[str], at: datetime) -> None:
    """Afterwards these, and no other models of the study, are current."""
    for model in session.exec(select(Model).filter_by(study=study)).all():
        if model.is_current != (model.id in model_ids):
            model.is_current = not model.is_current
            if model.is_current:
                session.add(Tenure(model_id=model.id, started_at=at))
            else:
                session.exec(update(Tenure).filter_by(model_id=model.id, ended_at=None).values(ended_at=at))
