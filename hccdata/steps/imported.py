"""The step that imports features computed elsewhere."""

from dataclasses import dataclass

from hccdata.clinical.feature_tables import read_features
from hccdata.clinical.source import Source
from hccdata.columns import Column
from hccdata.ingest.id_map import ids_of
from hccdata.steps import feature_sets, table_files
from hccdata.steps.context import Context
from hccdata.steps.derived import DerivedCohort
from hccdata.steps.ingest import Ingest
from hccdata.store.store import Draft
from hccdata.store.tables.provenance import SOURCES
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class Imported(Ingest):
    """One row per row of a table under `feature_tables`. Its columns decide its feature version."""

    stage = "features"

    def lacks_files(self, context: Context, cohort: str) -> str | None:
        is_listed = self.name in context.workspace.cohort(cohort).feature_tables
        return None if is_listed else "the cohort has no feature table of that name"

    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        definition = context.workspace.cohort(cohort)
        table = definition.feature_tables[self.name]
        settings = [table.model_dump(mode="json"), _outcome_columns(definition)]
        return table_files.inputs_of(context, cohort, [table.file], settings)

    def read_files(self, context: Context, cohort: str) -> Draft:
        workspace, definition = context.workspace, context.workspace.cohort(cohort)
        table = definition.feature_tables[self.name]
        source = Source.open(workspace, table, ids_of(workspace, cohort, definition), definition.date_order)
        rows, features = read_features(source, table, _outcome_columns(definition))
        tables = table_files.provenance(context, cohort, [(table.file, source.patients)], source.notices)
        columns = [Column(name, "Imported from a table", known=table.known) for name in features]
        draft = feature_sets.from_table(context.store, cohort, self.name, rows, columns, tables[SOURCES.name])
        draft.tables |= tables
        return draft

    def inherit(self, derived: DerivedCohort) -> Draft:
        snapshots = derived.snapshots(self)
        pooled, sources = derived.features(snapshots), derived.table(snapshots, SOURCES.name)
        draft = feature_sets.from_table(
            derived.context.store, derived.name, self.name, pooled.rows, pooled.columns, sources
        )
        draft.tables[SOURCES.name] = sources
        return draft


def imported_steps(workspace: WorkspaceFolder) -> list[Imported]:
    """One for each name that any cohort gives a feature table."""
    names = {
        name for cohort in workspace.names("cohorts") for name in workspace.cohort(cohort).feature_tables
    }
    return list(map(Imported, sorted(names)))


def _outcome_columns(cohort: Cohort) -> list[str]:
    outcomes = [(name, outcome) for table in cohort.clinical for name, outcome in table.outcomes.items()]
    return sorted({column for name, outcome in outcomes for column in (name, *outcome.columns)})
