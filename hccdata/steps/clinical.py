"""The step that ingests clinical tables."""

from dataclasses import dataclass

import polars as pl

from hccdata.clinical.records import read_records
from hccdata.digests import digest_of
from hccdata.steps import feature_sets
from hccdata.steps.context import Context
from hccdata.steps.step import Step
from hccdata.store.store import Draft
from hccdata.store.tables.patients import OUTCOMES
from hccdata.store.tables.provenance import SOURCES

READER_VERSION = 1


@dataclass(frozen=True)
class Clinical(Step):
    """One row per patient with the variables listed in the cohort's file, and their outcomes."""

    name: str = "clinical"
    stage = "ingest"

    def why_not(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).clinical else "the cohort has no clinical table"

    def inputs(self, context: Context, cohort: str) -> dict[str, str]:
        workspace = context.workspace
        tables = workspace.cohort(cohort).clinical
        files = context.store.sources.of(
            workspace.portable(workspace.resolve(table.file)) for table in tables
        )
        definition = digest_of(READER_VERSION, [table.model_dump(mode="json") for table in tables])
        return {workspace.label("cohorts", cohort): definition} | {
            file: str(digest) for file, digest in files.items()
        }

    def build(self, context: Context, cohort: str) -> Draft:
        workspace = context.workspace
        records = read_records(
            workspace, workspace.cohort(cohort).clinical, workspace.label("cohorts", cohort)
        )
        by_file = []
        for file, patients in records.patients_by_file:
            [(source, digest)] = context.store.sources.of(
                [workspace.portable(workspace.resolve(file))]
            ).items()
            by_file.append(SOURCES.frame(patients.to_frame(), cohort=cohort, source=source, digest=digest))
        sources = pl.concat(by_file).unique().sort(pl.all())
        outcomes = [
            OUTCOMES.frame(rows, cohort=cohort, outcome=name) for name, rows in records.outcomes.items()
        ]
        draft = feature_sets.from_table(
            context.store, cohort, self.name, records.variables, records.columns, sources
        )
        draft.tables |= {
            OUTCOMES.name: pl.concat([OUTCOMES.frame(), *outcomes]).sort("outcome", "patient_id"),
            SOURCES.name: sources,
        }
        return draft
