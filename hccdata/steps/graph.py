"""The steps that a workspace's files define, and the order in which they run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hccdata.errors import DefinitionError, HccdataError, some_of, suggestion
from hccdata.steps.automatic_masks import AutomaticMasks
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.imported import imported_steps
from hccdata.steps.mask_reports import MaskReport
from hccdata.steps.patients import Patients, file_steps
from hccdata.steps.promotion import Promotion, deciding_step, outlasts_its_cohort
from hccdata.steps.reports import Report
from hccdata.steps.roi_features import features_step
from hccdata.steps.scoring import Scoring
from hccdata.steps.segmenters import trainings
from hccdata.steps.step import Step
from hccdata.steps.training import Training
from hccdata.steps.training_sets import TrainingSet
from hccdata.store.schema import Attempt
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.names import identity_of
from hccdata.workspace.study import ELSEWHERE, FOR_IMPORTED


@dataclass(frozen=True)
class Run:
    """Some steps on one cohort: one Dagster run."""

    cohort: str
    steps: list[Step]


def ingest_steps(workspace: WorkspaceFolder) -> list[Step]:
    return [*file_steps(workspace), Patients()]


def source_cohorts(workspace: WorkspaceFolder, cohort: str, within: Sequence[str] = ()) -> list[str]:
    """The cohorts that this one is drawn from, directly or not, each after its own sources."""
    label, defined, found = workspace.label("cohorts", cohort), workspace.names("cohorts"), []
    for source in workspace.cohort(cohort).drawn_from:
        if source not in defined:
            raise DefinitionError(
                f'{label}, key from: "{source}" is not defined. {suggestion(source, defined)}'
            )
        if source in (*within, cohort):
            raise DefinitionError(
                f"{label}, key from: a circle of {some_of([*within, cohort, source])}. Break it."
            )
        found += [*source_cohorts(workspace, source, [*within, cohort]), source]
    return list(dict.fromkeys(found))


def all_steps(workspace: WorkspaceFolder) -> list[Step]:
    """Each comes after those that it reads."""
    features, studies = workspace.names("features"), workspace.names("studies")
    _check_feature_names(workspace)
    for name in workspace.names("cohorts"):
        source_cohorts(workspace, name)
    for name in studies:
        _check_references(workspace, name)
    for step in trainings(workspace, workspace.names("segmenters")):
        if (source := str(step.only_cohort(workspace))) not in (cohorts := workspace.names("cohorts")):
            label = workspace.label("segmenters", step.name)
            raise DefinitionError(
                f'{label}, key train_on: "{source}" is not defined. {suggestion(source, cohorts)}'
            )
    imported = _imported_studies(workspace)
    return [
        *ingest_steps(workspace),
        *trainings(workspace, workspace.names("segmenters")),
        *(kind(name) for kind in (AutomaticMasks, MaskReport) for name in workspace.scan_segmenters()),
        *(features_step(workspace, name) for name in features),
        *(kind(name) for kind in (TrainingSet, Training) for name in studies if name not in imported),
        *(Promotion(name) for name in studies if workspace.study(name).retraining),
        *(kind(name) for kind in (Scoring, Report) for name in studies),
    ]


def plan(
    workspace: WorkspaceFolder,
    cohort: str,
    features: Sequence[str],
    studies: Sequence[str],
    segmenters: Sequence[str] = (),
) -> list[Run]:
    """The runs that bring the named feature sets, studies and segmenters up to date; with none named, all of the cohort's."""
    workspace.cohort(cohort)
    ordered = all_steps(workspace)
    if not (features or studies or segmenters):
        features, segmenters = workspace.names("features"), workspace.names("segmenters")
        studies = [name for name in workspace.names("studies") if cohort in _cohorts_of(workspace, name)]
    defined = _feature_names(workspace)
    for name in (name for name in features if name not in defined):
        raise DefinitionError(f'There is no feature set "{name}". {suggestion(name, defined)}')
    # Clinical and imported feature sets are part of every ingest.
    own: list[Step] = [step for name in features if (step := features_step(workspace, name)) in ordered]
    own += [step for step in trainings(workspace, segmenters) if step.only_cohort(workspace) == cohort]
    own += [MaskReport(name) for name in workspace.scan_segmenters() if name in segmenters]
    wanted: dict[str, list[Step]] = {}
    for name in studies:
        train_on, *external = _cohorts_of(workspace, name)
        if cohort != train_on and cohort not in external:
            raise DefinitionError(
                f'Study "{name}" neither trains nor tests on "{cohort}". '
                f"List the cohort under `external:`, or use `hccdata score {name} {cohort}`."
            )
        if train_on != ELSEWHERE:
            wanted.setdefault(train_on, []).append(deciding_step(workspace, name))
        own.append(Report(name))
    wanted[cohort] = wanted.pop(cohort, []) + own
    runs = [
        run
        for step in _trained_elsewhere(workspace, wanted)
        for run in _runs(workspace, {str(step.only_cohort(workspace)): [step]}, ())
    ]
    return [*runs, *_runs(workspace, wanted, studies)]


def _trained_elsewhere(workspace: WorkspaceFolder, wanted: dict[str, list[Step]]) -> list[Step]:
    """The segmenters that these steps need from other cohorts. A cohort without scans or slides needs none."""
    needed = {
        upstream
        for cohort, steps in wanted.items()
        if any(
            one.has_images or one.slides
            for one in map(workspace.cohort, (cohort, *source_cohorts(workspace, cohort)))
        )
        for step in _with_upstream(workspace, cohort, steps)
        for upstream in step.upstream(workspace)
        if upstream.only_cohort(workspace) != cohort
    }
    return [step for step in trainings(workspace, workspace.names("segmenters")) if step in needed]


def _runs(workspace: WorkspaceFolder, wanted: dict[str, list[Step]], studies: Sequence[str]) -> list[Run]:
    ordered, runs = all_steps(workspace), []
    for name in dict.fromkeys(one for last in wanted for one in (*source_cohorts(workspace, last), last)):
        chosen = _with_upstream(workspace, name, [Patients(), *wanted.get(name, [])])
        # A report reads a study's predictions only for cohorts other than its own.
        chosen -= {Scoring(study) for study in studies if workspace.study(study).train_on == name}
        runs.append(Run(name, [step for step in ordered if step in chosen]))
    return runs


def update_sources(context: Context, cohort: str) -> None:
    """Ingests the cohorts that this one is drawn from, each once in a run."""
    for source in source_cohorts(context.workspace, cohort):
        if source not in context.updated_sources:
            context.updated_sources.add(source)
            for step in ingest_steps(context.workspace):
                # The failure is on record, and the step that needs this one names it.
                with suppress(HccdataError):
                    step.run(context, source)


def finish_run(context: Context) -> None:
    """However a run ends, its workers stop and SQL clients get what it committed."""
    from hccdata.store.publish import publish

    context.close()
    # A file may be half edited by now. The next command reports that.
    with suppress(DefinitionError):
        _retire_undefined(context)
    publish(context.store)


def _retire_undefined(context: Context) -> None:
    """Takes cohorts, feature sets and studies whose files are gone out of the current views."""
    workspace = context.workspace
    cohorts, steps = workspace.names("cohorts"), {(one.stage, one.name): one for one in all_steps(workspace)}
    imported = _imported_studies(workspace)
    for attempt in context.store.catalog.rows(Attempt):
        if attempt.cohort == ELSEWHERE and attempt.name in imported:
            continue
        step = steps.get((attempt.stage, attempt.name))
        if (
            not step
            or attempt.cohort not in cohorts
            or step.only_cohort(workspace) not in (None, attempt.cohort)
        ):
            keep_models = isinstance(step, Training) and outlasts_its_cohort(context, step.name)
            context.store.retire(attempt.cohort, attempt.stage, attempt.name, keep_models)


def _imported_studies(workspace: WorkspaceFolder) -> list[str]:
    return [name for name in workspace.names("studies") if workspace.study(name).is_imported]


def _cohorts_of(workspace: WorkspaceFolder, study: str) -> list[str]:
    definition = workspace.study(study)
    return [definition.train_on, *definition.external]


def _with_upstream(workspace: WorkspaceFolder, cohort: str, steps: Iterable[Step]) -> set[Step]:
    found: set[Step] = set()
    for step in steps:
        if step.only_cohort(workspace) in (None, cohort):
            found |= {step} | _with_upstream(workspace, cohort, step.upstream(workspace))
    return found


def _feature_names(workspace: WorkspaceFolder) -> list[str]:
    return [Clinical().name, *workspace.names("features"), *(step.name for step in imported_steps(workspace))]


def _check_feature_names(workspace: WorkspaceFolder) -> None:
    identities = [identity_of(name) for name in _feature_names(workspace)]
    for name in (name for name in identities if identities.count(name) > 1):
        raise DefinitionError(
            f'Two feature sets are called "{name}", among the clinical tables, features/ and the cohorts\' '
            "`feature_tables`. Rename one."
        )


def _check_references(workspace: WorkspaceFolder, name: str) -> None:
    study, cohorts = workspace.study(name), workspace.names("cohorts")
    references = {
        "train_on": ([study.train_on], cohorts),
        "external": (study.external, cohorts),
        "features": (study.features, _feature_names(workspace)),
    }
    if study.is_imported:
        references = {"external": references["external"]}
        for key in sorted(study.model_fields_set - FOR_IMPORTED):
            raise DefinitionError(
                f"{workspace.label('studies', name)}, key {key}: it has no effect on an imported model. Remove it."
            )
    for key, (named, defined) in references.items():
        for unknown in (one for one in named if one not in defined):
            raise DefinitionError(
                f'{workspace.label("studies", name)}, key {key}: "{unknown}" is not defined. {suggestion(unknown, defined)}'
            )
