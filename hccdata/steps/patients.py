"""The step that lists a cohort's members."""

from dataclasses import dataclass

from hccdata.digests import digest_of
from hccdata.steps.clinical import Clinical
from hccdata.steps.context import Context
from hccdata.steps.images import Images
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.images import IMAGES
from hccdata.store.tables.patients import PATIENTS
from hccdata.store.tables.provenance import FAILURES
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class Patients(Step):
    """One row per patient that any of the cohort's files name, and what kinds of data each has."""

    name: str = "patients"
    stage = "ingest"
    table = PATIENTS

    def upstream(self, workspace: WorkspaceFolder) -> list[Step]:
        return [Clinical(), Images()]

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        definition = context.workspace.cohort(cohort)
        snapshots = {step.key: context.upstream(step, cohort) for step in self.upstream(context.workspace)}
        return {
            context.workspace.label("cohorts", cohort): digest_of(definition.site, definition.synthetic)
        } | {key: snapshot.digest for key, snapshot in snapshots.items() if snapshot}

    def build(self, context: Context, cohort: str) -> Draft:
        def named_in(step: Step, table: str) -> set[str]:
            snapshot = context.upstream(step, cohort)
            return set(context.store.read(snapshot, table)["patient_id"].drop_nulls()) if snapshot else set()

        definition = context.workspace.cohort(cohort)
        with_clinical, with_images = named_in(Clinical(), "members"), named_in(Images(), IMAGES.name)
        rows = [
            {
                "patient_id": patient,
                "has_clinical": patient in with_clinical,
                "has_images": patient in with_images,
            }
            for patient in sorted(with_clinical | with_images | named_in(Images(), FAILURES.name))
        ]
        patients = PATIENTS.frame(
            rows, cohort=cohort, site=definition.site, is_synthetic=definition.synthetic
        )
        return Draft({PATIENTS.name: patients}, computed=len(rows))
