"""One of a cohort's tables, opened as its definition says: whose rows these are, and how cells are written."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from hccdata.clinical.cells import among, without_gaps
from hccdata.clinical.notices import Kind, Notice
from hccdata.clinical.numbers import AMBIGUOUS, NOT_A_NUMBER, decimal_marks, read_quantities
from hccdata.errors import DataError, some_of
from hccdata.ingest.dates import read_dates
from hccdata.ingest.id_map import IdMap
from hccdata.ingest.tables import TextTable, read_table
from hccdata.workspace.dates import DateOrder
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.tables import ROW_NUMBER, TableFile


@dataclass(frozen=True)
class Source:
    definition: TableFile
    table: TextTable
    patients: pl.Series
    marks: str
    """The decimal marks in use."""
    date_order: DateOrder | None = None
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def open(
        cls, workspace: WorkspaceFolder, definition: TableFile, ids: IdMap, date_order: DateOrder | None
    ) -> Source:
        file, key = definition.file, None if definition.patient_id == ROW_NUMBER else definition.patient_id
        table = read_table(workspace.resolve(file), file, key, definition.sheet, definition.encoding)
        return cls.of(table, definition, ids, date_order)

    @classmethod
    def of(cls, table: TextTable, definition: TableFile, ids: IdMap, date_order: DateOrder | None) -> Source:
        file, column = definition.file, definition.patient_id
        if table.cells.is_empty():
            raise DataError(f"{file}: has no rows under its header.")
        if column == ROW_NUMBER:
            numbers = pl.int_range(1, pl.len() + 1).cast(pl.String).alias(column)
            table = replace(table, cells=table.cells.with_columns(numbers))
        marks = {"point": ".", "comma": ",", None: None}[definition.decimal] or decimal_marks(table)
        for name, values in definition.where.items():
            table = table.filter(among(table.column(name), values))
            if table.cells.is_empty():
                raise DataError(f'{file}: `where` leaves no row whose "{name}" is {some_of(values)}.')
        return cls(definition, *ids.admitted(table, column), marks, definition.date_order or date_order)

    def filter(self, keep: pl.Series) -> Source:
        return replace(self, table=self.table.filter(keep), patients=self.patients.filter(keep))

    def text(self, column: str, missing: Sequence[str] = ()) -> pl.Series:
        return without_gaps(self.table.column(column), [*self.definition.missing, *missing])

    def quantities(self, column: str, units: Collection[str] = ()) -> pl.DataFrame:
        """A column that must hold numbers or gaps."""
        cells = self.text(column)
        found = read_quantities(cells, self.marks, units)
        self.require_numbers(column, cells, found)
        return found

    def require_numbers(self, column: str, cells: pl.Series, found: pl.DataFrame, advice: str = "") -> None:
        self.table.refuse(found["is_ambiguous"], column, AMBIGUOUS)
        self.table.refuse(found["value"].is_null() & cells.is_not_null(), column, NOT_A_NUMBER + advice)

    def dates(self, column: str, beside: Sequence[str] = ()) -> pl.Series:
        cells = {name: self.text(name) for name in (column, *beside)}
        table = TextTable(self.table.label, pl.DataFrame(cells), self.table.row_numbers)
        return read_dates(table, column, self.date_order, beside)

    def lesions(self, column: str) -> pl.Series:
        cells = self.table.column(column)
        self.table.refuse(cells.is_null(), column, "the lesion's id is missing. Add it, or remove the row.")
        return cells.str.replace(r"^(\d+)\.0$", "$1").alias("lesion")

    def distinct(self, keys: pl.DataFrame, values: Mapping[str, pl.Series], advice: str) -> pl.DataFrame:
        """`keys` and `values` without repeated rows. Rows that share their keys must agree."""
        rows = keys.hstack([column.alias(name) for name, column in values.items()])
        is_first = keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        if is_first.all():
            return rows
        firsts = keys.with_row_index("position").select(pl.col("position").min().over(keys.columns))[:, 0]
        for name, column in values.items():
            if (wrong := column.ne_missing(column.gather(firsts)).arg_true()).len():
                numbers, row = self.table.row_numbers, wrong[0]
                raise DataError(
                    f'{self.table.label}, row {numbers[row]}, column "{self.definition.patient_id}": '
                    f'"{self.patients[row]}" is also in row {numbers[firsts[row]]}, with another "{name}". {advice}'
                )
        return rows.filter(is_first)

    def note(self, kind: Kind, message: str) -> None:
        self.notices.append(Notice(kind, message, self.table.label))

    def note_rows(self, kind: Kind, message: str, rows: pl.Series, column: str) -> None:
        """Reports each patient of `rows`. One message serves them all, so that they can be listed together."""
        if (found := rows.fill_null(False).arg_true()).len():
            numbers = some_of(self.table.row_numbers.gather(found), 5)
            place = f'Column "{column}", row{"s" if len(found) > 1 else ""} {numbers}.'
            patients = self.patients.gather(found).unique()
            self.notices.extend(Notice(kind, f"{message} {place}", self.table.label, one) for one in patients)
