"""The store as it was: at a tag, or at a time."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from sqlmodel import Session, col, select

from hccdata.errors import DefinitionError, HccdataError, suggestion
from hccdata.store.schema import Decision, Model, Snapshot, Tag, Tenure

AsOf = str | date | datetime
"""A tag's name, or a day or time. A day means its end, and a time without a zone is in UTC."""


class Moment(NamedTuple):
    """What existed then. These copies are not `replaced_at`, and are `is_current`, as they were."""

    snapshots: Sequence[Snapshot]
    models: Sequence[Model]
    decisions: Sequence[Decision]


def moment_of(session: Session, as_of: AsOf | None) -> Moment:
    snapshots = session.exec(select(Snapshot).order_by(col(Snapshot.created_at))).all()
    models = session.exec(select(Model).order_by(col(Model.created_at))).all()
    decisions = session.exec(select(Decision).order_by(col(Decision.id))).all()
    if as_of is None:
        return Moment(snapshots, models, decisions)
    if isinstance(as_of, str) and (tag := session.get(Tag, as_of)):
        at, current = tag.created_at, {*tag.snapshot_ids, *tag.model_ids}
    elif given := time_of(as_of):
        at = given
        spans = [
            *((one.id, one.created_at, one.replaced_at) for one in snapshots),
            *((one.model_id, one.started_at, one.ended_at) for one in session.exec(select(Tenure))),
        ]
        current = {name for name, start, end in spans if start <= at and (end is None or at < end)}
    else:
        advice = suggestion(str(as_of), session.exec(select(Tag.name)))
        raise DefinitionError(f'"{as_of}" is neither a date such as 2027-01-31 nor a tag. {advice}')
    # A report feeds no view, and `forget` removes it.
    if lost := [one for one in snapshots if one.id in current and not one.tables and one.stage != "reports"]:
        raise HccdataError(
            f'`gc` has removed {lost[0].name} of "{lost[0].cohort}" as it was then. Only a tag keeps a state for good.'
        )
    return Moment(
        [
            Snapshot.model_validate(one, update={"replaced_at": None} if one.id in current else {})
            for one in snapshots
            if one.id in current or one.created_at <= at
        ],
        [
            Model.model_validate(one, update={"is_current": one.id in current})
            for one in models
            if one.id in current or one.created_at <= at
        ],
        [one for one in decisions if one.decided_at <= at],
    )


def time_of(given: AsOf) -> datetime | None:
    """In UTC, if it is a day or a time."""
    try:
        if isinstance(given, str):
            given = (date if len(given) <= len("2027-01-31") else datetime).fromisoformat(given)
        if not isinstance(given, datetime):
            return datetime.combine(given, time.max)
        return given.astimezone(UTC).replace(tzinfo=None) if given.tzinfo else given
    except (ValueError, OverflowError):
        return None
