"""What is current, stale or failed, and why. It computes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hccdata.errors import HccdataError, some_of
from hccdata.steps.context import Context
from hccdata.steps.graph import all_steps
from hccdata.steps.scoring import Scoring
from hccdata.steps.step import Step

State = Literal["current", "stale", "not run", "failed"]


@dataclass(frozen=True)
class Status:
    cohort: str
    step: str
    state: State
    detail: str


def statuses(context: Context) -> Iterator[Status]:
    workspace = context.workspace
    behind: set[tuple[str, str]] = set()
    steps = all_steps(workspace)
    for step in steps:
        only = step.only_cohort(workspace)
        for cohort in [only] if only else workspace.names("cohorts"):
            waits_for = [
                one.key
                for one in step.upstream(workspace)
                if (one.only_cohort(workspace) or cohort, one.key) in behind
            ]
            asked = (
                Scoring(step.name, on_request=True)
                if isinstance(step, Scoring) and context.current(step, cohort)
                else step
            )
            if found := _state(context, asked, cohort, waits_for):
                yield Status(cohort, step.key, *found)
                if found[0] != "current":
                    behind.add((cohort, step.key))


def _state(context: Context, step: Step, cohort: str, waits_for: list[str]) -> tuple[State, str] | None:
    snapshot, attempt = context.current(step, cohort), context.store.attempt(cohort, step.stage, step.name)
    behind: State = "stale" if snapshot else "not run"
    try:
        if reason := step.why_not(context, cohort):
            return ("stale", reason) if snapshot else None
        inputs = {} if waits_for else step.inputs(context, cohort)
    except HccdataError as error:
        if not waits_for:
            return "failed", str(error)
    if waits_for:
        return behind, f"after {some_of(waits_for)}"
    if attempt is None:
        return behind, ""
    changed = sorted(name for name in inputs | attempt.inputs if inputs.get(name) != attempt.inputs.get(name))
    if attempt.error and not (changed and attempt.inputs):
        return "failed", attempt.error
    if changed or snapshot is None:
        return behind, f"changed: {some_of(changed)}"
    rows = f"{snapshot.row_count} rows" + (
        f", {snapshot.failed} failed (see `failures`)" if snapshot.failed else ""
    )
    return "current" if context.tolerates(snapshot) else "failed", rows
