"""The steps that a workspace's files define, and the order in which they run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hccdata.errors import DefinitionError, suggestion
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.features import Features
from hccdata.steps.images import Images
from hccdata.steps.patients import Patients
from hccdata.steps.scoring import Scoring
from hccdata.steps.step import Step
from hccdata.steps.training import Training
from hccdata.steps.training_sets import TrainingSet
from hccdata.store.schema import Attempt
from hccdata.workspace.folder import WorkspaceFolder

INGEST: tuple[Step, ...] = (Clinical(), Images(), Patients())


@dataclass(frozen=True)
class Run:
    """Some steps on one cohort: one Dagster run."""

    cohort: str
    steps: list[Step]


def all_steps(workspace: WorkspaceFolder) -> list[Step]:
    """Each comes after those that it reads."""
    features, studies = workspace.names("features"), workspace.names("studies")
    if taken := [name for name in features if name.lower() == Clinical().name]:
        raise DefinitionError(
            f"{workspace.label('features', taken[0])}: the cohorts' tables have that name. Rename it."
        )
    for name in studies:
        _check_references(workspace, name)
    return [
        *INGEST,
        *map(Features, features),
        *(kind(name) for kind in (TrainingSet, Training, Scoring) for name in studies),
    ]


def plan(
    workspace: WorkspaceFolder, cohort: str, features: Sequence[str], studies: Sequence[str]
) -> list[Run]:
    """The runs that bring the named feature sets and studies up to date; with none named, all of the cohort's."""
    workspace.cohort(cohort)
    ordered = all_steps(workspace)
    if not features and not studies:
        features = workspace.names("features")
        studies = [name for name in workspace.names("studies") if cohort in _cohorts_of(workspace, name)]
    for name in features:
        workspace.feature_set(name)
    wanted: dict[str, list[Step]] = {}
    own: list[Step] = [*map(Features, features)]
    for name in studies:
        train_on, *external = _cohorts_of(workspace, name)
        if cohort != train_on and cohort not in external:
            raise DefinitionError(
                f'Study "{name}" neither trains nor tests on "{cohort}". '
                f"List the cohort under `external:`, or use `hccdata score {name} {cohort}`."
            )
        wanted.setdefault(train_on, []).append(Training(name))
        if cohort != train_on:
            own.append(Scoring(name))
    wanted[cohort] = wanted.pop(cohort, []) + own
    runs = []
    for name, steps in wanted.items():
        chosen = _with_upstream(workspace, name, [*INGEST, *steps])
        runs.append(Run(name, [step for step in ordered if step in chosen]))
    return runs


def finish_run(context: Context) -> None:
    """However a run ends, its workers stop and SQL clients get what it committed."""
    from hccdata.store.publish import publish

    context.close()
    _retire_undefined(context)
    publish(context.store)


def _retire_undefined(context: Context) -> None:
    """Takes cohorts, feature sets and studies whose files are gone out of the current views."""
    cohorts, steps = (
        context.workspace.names("cohorts"),
        {(step.stage, step.name) for step in all_steps(context.workspace)},
    )
    for attempt in context.store.catalog.rows(Attempt):
        if attempt.cohort not in cohorts or (attempt.stage, attempt.name) not in steps:
            context.store.retire(attempt.cohort, attempt.stage, attempt.name)


def _cohorts_of(workspace: WorkspaceFolder, study: str) -> list[str]:
    definition = workspace.study(study)
    return [definition.train_on, *definition.external]


def _with_upstream(workspace: WorkspaceFolder, cohort: str, steps: Iterable[Step]) -> set[Step]:
    found: set[Step] = set()
    for step in steps:
        if step.only_cohort(workspace) in (None, cohort):
            found |= {step} | _with_upstream(workspace, cohort, step.upstream(workspace))
    return found


def _check_references(workspace: WorkspaceFolder, name: str) -> None:
    study, cohorts = workspace.study(name), workspace.names("cohorts")
    references = {
        "train_on": ([study.train_on], cohorts),
        "external": (study.external, cohorts),
        "features": (study.features, [Clinical().name, *workspace.names("features")]),
    }
    for key, (named, defined) in references.items():
        for unknown in (one for one in named if one not in defined):
            raise DefinitionError(
                f'{workspace.label("studies", name)}, key {key}: "{unknown}" is not defined. {suggestion(unknown, defined)}'
            )
