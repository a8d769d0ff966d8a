"""Decisions in words, for commands, `status`, reports and the Dagster UI alike. They name no patient."""

from typing import Any, NamedTuple

from hccdata.steps.context import Context
from hccdata.steps.promotion import standing_of
from hccdata.store.current_models import (
    PINNED,
    PROMOTED,
    REJECTED,
    RETIRED,
    ROLLED_BACK,
    UNCHECKED,
    UNPINNED,
    WAITS,
)
from hccdata.store.schema import Decision
from hccdata.workspace.durations import describe

_PHRASES = {
    PROMOTED: "became current",
    WAITS: "waits for a person",
    REJECTED: "was rejected",
    RETIRED: "is no longer current",
    ROLLED_BACK: "is current again",
    PINNED: "is pinned as current",
    UNPINNED: "is no longer pinned",
}
_UI_COLUMNS = ("model_id", "horizon_days", "verdict", "by_person", "reason", "previous_id")


class Verdicts(NamedTuple):
    sentences: list[str]
    """There are none where the newest models are current as a matter of course."""
    is_waiting: bool


def verdicts_of(context: Context, study: str) -> Verdicts:
    """What was last decided about each horizon's newest model, and by a person about its current one."""
    standing = standing_of(context, study)
    horizons: list[float | None] = [*context.workspace.study(study).horizons] or [None]
    newest = [
        standing.last[one.model_id]
        for one in standing.newest.values()
        if one.horizon_days in horizons and one.model_id in standing.last
    ]
    of_current = [standing.last[one.id] for one in standing.current.values() if one.id in standing.last]
    shown = {one.id: one for one in (*newest, *(one for one in of_current if one.by_person))}
    sentences = []
    for decision in sorted(shown.values(), key=lambda one: (one.horizon_days or 0, one.id)):
        current = standing.current.get(decision.horizon_days)
        instead = (
            f" Model {current.id} is current now." if current and current.id != decision.model_id else ""
        )
        if decision.reason != UNCHECKED:
            sentences.append(sentence(decision) + instead)
    sentences += [
        f"The current model {one.id} learnt from a patient who has been forgotten."
        for one in standing.current.values()
        if one.needs_retraining
    ]
    return Verdicts(sentences, any(one.verdict == WAITS for one in newest))


def sentence(decision: Decision) -> str:
    when = f" at {describe(decision.horizon_days)}" if decision.horizon_days else ""
    return f"Model {decision.model_id}{when} {_PHRASES[decision.verdict]}: {decision.reason}."


def latest_decisions(context: Context, study: str, most: int = 20) -> list[dict[str, Any]]:
    return [
        {"decided_at": f"{one.decided_at:%Y-%m-%d %H:%M} UTC"}
        | {name: getattr(one, name) for name in _UI_COLUMNS}
        for one in reversed(standing_of(context, study).decisions[-most:])
    ]
