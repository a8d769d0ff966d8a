"""The step that lists a cohort's members."""

from dataclasses import dataclass

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import DataError
from hccdata.ingest.id_map import loose_spelling
from hccdata.steps.clinical import DETAILS, Clinical
from hccdata.steps.context import Context
from hccdata.steps.derived import DerivedCohort
from hccdata.steps.images import Images
from hccdata.steps.imported import imported_steps
from hccdata.steps.slides import Slides
from hccdata.steps.step import Step
from hccdata.store.schema import Snapshot
from hccdata.store.store import Draft
from hccdata.store.tables.patients import INCLUSION, PATIENTS
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.training_sets import EXCLUSIONS
from hccdata.workspace.folder import WorkspaceFolder


def file_steps(workspace: WorkspaceFolder) -> list[Step]:
    """The steps that read cohorts' files. Each has the table `sources`."""
    return [Clinical(), Images(), Slides(), *imported_steps(workspace)]


def ingested(context: Context, cohort: str) -> dict[Step, Snapshot]:
    """The snapshots of the `file_steps` that apply to the cohort."""
    return {
        step: found for step in file_steps(context.workspace) if (found := context.upstream(step, cohort))
    }


@dataclass(frozen=True)
class Patients(Step):
    """One row per patient that any of the cohort's files name, or that its rules choose from other cohorts."""

    name: str = "patients"
    stage = "ingest"
    table = PATIENTS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return file_steps(workspace)

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        definition = context.workspace.cohort(cohort)
        own = {"the site": digest_of(definition.site, definition.synthetic)}
        if definition.drawn_from:
            return own | DerivedCohort(context, cohort).inputs()
        return own | {step.key: snapshot.digest for step, snapshot in ingested(context, cohort).items()}

    def build(self, context: Context, cohort: str) -> Draft:
        definition = context.workspace.cohort(cohort)
        tables = _chosen(DerivedCohort(context, cohort)) if definition.drawn_from else _named(context, cohort)
        patients = tables[PATIENTS.name].with_columns(
            pl.col("site").fill_null(pl.lit(definition.site, pl.String)),
            pl.col("is_synthetic").fill_null(False) | definition.synthetic,
        )
        return Draft(tables | {PATIENTS.name: patients.sort("patient_id")}, computed=patients.height)


def _named(context: Context, cohort: str) -> dict[str, pl.DataFrame]:
    store, snapshots = context.store, ingested(context, cohort)
    files = {step: store.read(snapshot, SOURCES.name) for step, snapshot in snapshots.items()}
    failures = [store.read(one, FAILURES.name) for one in snapshots.values() if FAILURES.name in one.tables]
    _refuse_respelt_ids(files)
    named = pl.concat(one.select("patient_id") for one in (SOURCES.frame(), *files.values(), *failures))
    patients = (
        named.drop_nulls()
        .unique()
        .with_columns(
            pl.col("patient_id").is_in(files.get(step, SOURCES.frame())["patient_id"].implode()).alias(column)
            for column, step in {
                "has_clinical": Clinical(),
                "has_images": Images(),
                "has_slides": Slides(),
            }.items()
        )
    )
    if clinical := snapshots.get(Clinical()):
        patients = patients.join(store.read(clinical, DETAILS), "patient_id", "left")
    return {PATIENTS.name: PATIENTS.frame(patients, cohort=cohort)}


def _refuse_respelt_ids(files: dict[Step, pl.DataFrame]) -> None:
    """007 and 7 are two patients where one table has both. In different files they are probably one."""
    lists: dict[str, set[str]] = {}
    for step, sources in files.items():
        for patient, source in sources["patient_id", "source"].iter_rows():
            lists.setdefault(patient, set()).add(
                f"the {step.name}" if step in (Images(), Slides()) else source
            )
    first_spellings: dict[str, str] = {}
    for patient in sorted(lists):
        other = first_spellings.setdefault(loose_spelling(patient), patient)
        if not lists[patient] & lists[other]:
            raise DataError(
                f'"{other}" in {min(lists[other])} and "{patient}" in {min(lists[patient])} differ only in leading '
                "zeros or letter case. Spell them alike, or give each its study id in an `id_map`."
            )


def _chosen(derived: DerivedCohort) -> dict[str, pl.DataFrame]:
    candidates, counts = derived.candidates, []
    remaining = candidates.height
    for position, rule in enumerate(derived.context.workspace.cohort(derived.name).include, start=1):
        unknown = candidates.filter(rule=rule)["is_unknown"]
        remaining -= len(unknown)
        counts.append(
            {
                "position": position,
                "rule": rule,
                "excluded": len(unknown),
                "undecided": unknown.sum(),
                "remaining": remaining,
            }
        )
    verdict = pl.when("is_unknown").then(pl.lit('no data for "')).otherwise(pl.lit('not "'))
    excluded = (
        candidates.drop_nulls("rule").with_columns(reason=verdict + pl.col("rule") + '"').sort("patient_id")
    )
    return {
        PATIENTS.name: PATIENTS.frame(candidates.filter(pl.col("rule").is_null()), cohort=derived.name),
        INCLUSION.name: INCLUSION.frame(counts, cohort=derived.name),
        EXCLUSIONS.name: EXCLUSIONS.frame(excluded, cohort=derived.name),
    }
