"""The step that ingests clinical and laboratory tables."""

from dataclasses import dataclass

import polars as pl

from hccdata.clinical.records import Records, read_records
from hccdata.errors import DefinitionError
from hccdata.steps import feature_sets, table_files
from hccdata.steps.context import Context
from hccdata.steps.derived import DerivedCohort
from hccdata.steps.ingest import Ingest
from hccdata.store.store import Draft
from hccdata.store.tables.patients import LESION_VARIABLES, OUTCOMES
from hccdata.store.tables.provenance import SOURCES

DETAILS = "patient_details"
TELLERS = "outcome_tellers"


@dataclass(frozen=True)
class Clinical(Ingest):
    """One row per patient with the variables listed in the cohort's file and their scores, and the outcomes."""

    name: str = "clinical"

    def lacks_files(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).clinical else "the cohort has no clinical table"

    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        definition = context.workspace.cohort(cohort)
        files = [table.file for table in (*definition.clinical, *definition.labs)]
        settings = definition.model_dump(mode="json", include={"clinical", "labs", "scores"})
        # Of classes, unlike of other keys, the order matters.
        classes = {
            name: list(one.classes) for table in definition.clinical for name, one in table.outcomes.items()
        }
        return table_files.inputs_of(context, cohort, files, [settings, classes])

    def read_files(self, context: Context, cohort: str) -> Draft:
        workspace = context.workspace
        records = read_records(workspace, workspace.cohort(cohort), workspace.label("cohorts", cohort))
        tables = table_files.provenance(context, cohort, records.patients_by_file, records.notices)
        draft = feature_sets.from_table(
            context.store, cohort, self.name, records.variables, records.columns, tables[SOURCES.name]
        )
        outcomes = [
            OUTCOMES.frame(rows, cohort=cohort, outcome=name) for name, rows in records.outcomes.items()
        ]
        draft.tables |= tables | {
            OUTCOMES.name: pl.concat([OUTCOMES.frame(), *outcomes]).sort("outcome", "patient_id", "lesion"),
            LESION_VARIABLES.name: _in_long_form(cohort, records),
            DETAILS: records.details.sort("patient_id"),
            TELLERS: pl.DataFrame(
                sorted(records.tellers), dict.fromkeys(("outcome", "feature"), pl.String), orient="row"
            ),
        }
        return draft

    def inherit(self, derived: DerivedCohort) -> Draft:
        store, snapshots = derived.context.store, derived.snapshots(self)
        tables = {
            name: derived.table(snapshots, name)
            for name in (SOURCES.name, OUTCOMES.name, LESION_VARIABLES.name)
        }
        _check_outcomes(tables[OUTCOMES.name], derived.label)
        pooled = derived.features(snapshots)
        draft = feature_sets.from_table(
            store, derived.name, self.name, pooled.rows, pooled.columns, tables[SOURCES.name]
        )
        tellers = pl.concat(store.read(snapshot, TELLERS) for snapshot in snapshots.values())
        draft.tables |= tables | {TELLERS: tellers.unique().sort(pl.all())}
        return draft


def _in_long_form(cohort: str, records: Records) -> pl.DataFrame:
    keys = records.lesion_variables.select("patient_id", "lesion")
    parts = [
        LESION_VARIABLES.frame(
            keys.with_columns(values.alias("category" if values.dtype == pl.String else "number")),
            cohort=cohort,
            variable=values.name,
        )
        for values in records.lesion_variables.drop(keys.columns)
    ]
    return pl.concat([LESION_VARIABLES.frame(), *parts]).sort("variable", "patient_id", "lesion")


def _check_outcomes(outcomes: pl.DataFrame, label: str) -> None:
    for column, has in (("time_days", "a time"), ("class", "classes")):
        is_mixed = pl.col(column).is_null().n_unique().over("outcome") > 1
        for name in outcomes.filter(is_mixed)["outcome"]:
            raise DefinitionError(
                f'{label}: the outcome "{name}" has {has} in only some sources. Define it alike.'
            )
