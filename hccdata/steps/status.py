"""What is current, stale or failed, and why. It computes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hccdata.errors import HccdataError, some_of
from hccdata.steps.context import Context
from hccdata.steps.graph import all_steps, ingest_steps, source_cohorts
from hccdata.steps.patients import Patients
from hccdata.steps.promotion import deciding_step
from hccdata.steps.scoring import ASKED_FOR, Scoring
from hccdata.steps.step import Step
from hccdata.steps.verdicts import verdicts_of
from hccdata.workspace.folder import WorkspaceFolder

State = Literal["current", "stale", "not run", "failed", "waits"]


@dataclass(frozen=True)
class Status:
    cohort: str
    step: str
    state: State
    detail: str


def statuses(context: Context) -> Iterator[Status]:
    workspace = context.workspace
    behind: set[tuple[str, str]] = set()
    deciding = {deciding_step(workspace, study) for study in workspace.names("studies")}
    for step, cohort in _in_running_order(workspace):
        waits_for = [
            key if of == cohort else f"{key} of {of}"
            for of, key in _awaited(workspace, step, cohort)
            if (of, key) in behind
        ]
        if found := _state(context, _as_last_asked(context, step, cohort), cohort, waits_for):
            if found[0] != "current":
                behind.add((cohort, step.key))
            elif step in deciding and verdicts_of(context, step.name).is_waiting:
                found = "waits", "for a person to decide"
            yield Status(cohort, step.key, *found)


def is_current(context: Context, step: Step, cohort: str) -> bool:
    """By its own inputs, whatever the state of the steps before it. So is a step that does not apply."""
    found = _state(context, step, cohort, [])
    return not found or found[0] == "current"


def _as_last_asked(context: Context, step: Step, cohort: str) -> Step:
    if isinstance(step, Scoring) and (attempt := context.store.attempt(cohort, step.stage, step.name)):
        return Scoring(step.name, on_request=True, model_id=attempt.inputs.get(ASKED_FOR))
    return step


def _in_running_order(workspace: WorkspaceFolder) -> Iterator[tuple[Step, str]]:
    """Every cohort's ingest, after that of its sources, and then the other steps."""
    steps, ingest = all_steps(workspace), ingest_steps(workspace)
    cohorts = sorted(workspace.names("cohorts"), key=lambda cohort: len(source_cohorts(workspace, cohort)))
    yield from ((step, cohort) for cohort in cohorts for step in ingest)
    for step in steps[len(ingest) :]:
        only = step.only_cohort(workspace)
        yield from ((step, cohort) for cohort in ([only] if only else cohorts))


def _awaited(workspace: WorkspaceFolder, step: Step, cohort: str) -> list[tuple[str, str]]:
    """The cohort and key of each step that this one reads."""
    sources = workspace.cohort(cohort).drawn_from
    if sources and step in ingest_steps(workspace):
        return [(source, Patients().key) for source in sources]
    return [(one.only_cohort(workspace) or cohort, one.key) for one in step.upstream(workspace)]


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
    if model_id := inputs.get(ASKED_FOR):
        rows += f", last scored by model {model_id}, as asked"
    return "current" if context.tolerates(snapshot) else "failed", rows
