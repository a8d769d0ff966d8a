"""A cohort's clinical tables as one row of variables per patient, and their outcomes."""

from dataclasses import dataclass, field

import polars as pl

from hccdata.clinical.cells import NOT_A_NUMBER, among, as_numbers, without_gaps
from hccdata.clinical.outcomes import read_outcome
from hccdata.columns import Column
from hccdata.errors import DataError, DefinitionError
from hccdata.ingest.tables import TextTable, read_table
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.tables import ClinicalTable

RESERVED = {
    "cohort",
    "patient_id",
    "lesion",
    "feature_version",
    "fingerprint",
    "snapshot_id",
    "time_days",
    "event",
    "competing",
}

# A column with more numbers than this is numeric, and its other cells are mistakes rather than categories.
NUMERIC_SHARE = 0.8


@dataclass
class Records:
    variables: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"patient_id": pl.String}))
    columns: list[Column] = field(default_factory=list)
    outcomes: dict[str, pl.DataFrame] = field(default_factory=dict)
    patients_by_file: list[tuple[str, pl.Series]] = field(default_factory=list)


def read_records(workspace: WorkspaceFolder, definitions: list[ClinicalTable], label: str) -> Records:
    records = Records()
    for definition in definitions:
        table = read_table(workspace.resolve(definition.file), definition.file)
        for column, values in definition.where.items():
            table = table.filter(among(table.column(column), values))
        if table.cells.is_empty():
            raise DataError(
                f"{definition.file}: has no rows{' that meet `where`' if definition.where else ''}."
            )
        patients = table.column(definition.patient_id).alias("patient_id")
        table.refuse(
            patients.is_null(), definition.patient_id, "the id is missing. Add it, or remove the row."
        )
        table.refuse(
            ~patients.is_first_distinct(),
            definition.patient_id,
            "{} is repeated. Keep one row per patient, or choose rows with `where:`.",
        )
        variables = [patients]
        for name, variable in definition.variables.items():
            if name.lower() in RESERVED | {column.name.lower() for column in records.columns}:
                raise DefinitionError(f"{label}, key variables.{name}: the name is taken. Choose another.")
            variables.append(_variable(table, variable.column, definition.missing).alias(name))
            records.columns.append(Column(name, f'Clinical variable "{name}"', variable.unit, variable.known))
        for name, outcome in definition.outcomes.items():
            if name in records.outcomes:
                raise DefinitionError(f"{label}, key outcomes.{name}: two tables define it. Rename one.")
            records.outcomes[name] = read_outcome(table, patients, outcome, definition.missing)
        records.variables = records.variables.join(
            pl.DataFrame(variables), "patient_id", "full", coalesce=True
        )
        records.patients_by_file.append((definition.file, patients))
    return records


def _variable(table: TextTable, column: str, missing: list[str]) -> pl.Series:
    cells = without_gaps(table, column, missing)
    numbers = as_numbers(cells)
    if numbers.count() < NUMERIC_SHARE * cells.count():
        return cells
    table.refuse(numbers.is_null() & cells.is_not_null(), column, NOT_A_NUMBER)
    return numbers
