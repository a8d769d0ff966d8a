"""The steps that read a cohort's files. A cohort that is drawn from others inherits their results instead."""

from abc import abstractmethod
from dataclasses import dataclass

import polars as pl

from hccdata.ingest.id_map import IdMap
from hccdata.ingest.notices import Notice
from hccdata.steps.context import Context
from hccdata.steps.derived import DerivedCohort
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import FAILURES


@dataclass(frozen=True)
class Ingest(Step):
    stage = "ingest"

    @abstractmethod
    def lacks_files(self, context: Context, cohort: str) -> str | None:
        """`why_not`, for a cohort with files of its own."""

    @abstractmethod
    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        """`inputs`, for a cohort with files of its own."""

    @abstractmethod
    def read_files(self, context: Context, cohort: str) -> Draft:
        """`build`, for a cohort with files of its own."""

    def inherit(self, derived: DerivedCohort) -> Draft:
        """The members' rows of every table. Failures and notices stay with the cohort whose files they concern."""
        snapshots = derived.snapshots(self)
        names = {name for snapshot in snapshots.values() for name in snapshot.tables} - {
            FAILURES.name,
            NOTICES.name,
        }
        tables = {name: derived.table(snapshots, name) for name in sorted(names)}
        rows = tables[self.table.name].height if self.table else 0
        return Draft(tables | {FAILURES.name: FAILURES.frame()}, row_count=rows, reused=rows)

    def why_not(self, context: Context, cohort: str) -> str | None:
        sources = context.workspace.cohort(cohort).drawn_from
        if not sources:
            return self.lacks_files(context, cohort)
        reasons = [self.why_not(context, source) for source in sources]
        return reasons[0] if all(reasons) else None

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        if context.workspace.cohort(cohort).drawn_from:
            return DerivedCohort(context, cohort).inputs(self)
        return self.file_inputs(context, cohort)

    def build(self, context: Context, cohort: str) -> Draft:
        if context.workspace.cohort(cohort).drawn_from:
            return self.inherit(DerivedCohort(context, cohort))
        return self.read_files(context, cohort)


def identifying_paths(ids: IdMap, sources: pl.DataFrame) -> list[Notice]:
    message = (
        "its path holds a hospital number, and the store keeps paths. Before you share the store, name files and "
        "folders by study id and build it anew."
    )
    return [
        Notice("identifying path", patient_id, source, message)
        for patient_id, source in sources["patient_id", "source"].iter_rows()
        if ids.has_number_in(source)
    ]
