"""A cohort's clinical and laboratory tables as one row of variables per patient, and their outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import polars as pl

from hccdata.clinical.cells import as_categories
from hccdata.clinical.derivation import Derivation
from hccdata.clinical.labs import read_labs
from hccdata.clinical.notices import Notice
from hccdata.clinical.outcomes import read_outcome
from hccdata.clinical.source import Source
from hccdata.clinical.variable_set import Origin, VariableSet
from hccdata.clinical.variables import read_variable
from hccdata.clinical.vocabulary import term_named
from hccdata.columns import Column
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.ingest.id_map import ids_of
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder
from hccdata.workspace.tables import ClinicalTable, Variable

# The keys of the views, and of training sets.
RESERVED = {"cohort", "patient_id", "lesion", "feature_version", "fingerprint", "snapshot_id", "cohort_site",
            "image_scanner", "index_date", "time_days", "event", "competing", "class"}  # fmt: skip
_TWICE = "Keep or rename one. If the tables hold different patients, give each a cohort, and join those with `from:`."
_ONE_ROW = "Keep one row per patient, choose rows with `where:`, or name the column that tells them apart as `lesion:`."


@dataclass(frozen=True)
class Records:
    variables: pl.DataFrame
    """patient_id and every variable."""
    lesion_variables: pl.DataFrame
    """patient_id, lesion and the variables that were given per lesion."""
    columns: list[Column]
    details: pl.DataFrame
    """patient_id, site and index_date."""
    outcomes: dict[str, pl.DataFrame]
    tellers: list[tuple[str, str]]
    """Each outcome with each variable that is read from one of its columns, and so would give it away."""
    patients_by_file: list[tuple[str, pl.Series]]
    notices: list[Notice]


@dataclass(frozen=True)
class _Table:
    definition: ClinicalTable
    source: Source

    @property
    def keys(self) -> pl.DataFrame:
        lesions = [self.source.lesions(self.definition.lesion)] if self.definition.lesion else []
        return pl.DataFrame([self.source.patients, *lesions])

    @property
    def date_columns(self) -> list[str]:
        dated = [one for one in self.definition.outcomes.values() if not one.unit]
        return [
            *filter(None, [self.definition.index_date]),
            *(name for one in dated for name in one.ends.values()),
        ]

    @property
    def follow_up(self) -> list[Origin]:
        """The columns of its outcomes that have a time."""
        timed = [outcome for outcome in self.definition.outcomes.values() if outcome.ends]
        return [self.origin(column) for outcome in timed for column in outcome.columns]

    def origin(self, column: str) -> Origin:
        return self.definition.file, self.source.table.header(column)


def read_records(workspace: WorkspaceFolder, cohort: Cohort, label: str) -> Records:
    """`label` names the cohort's file."""
    ids = ids_of(workspace, PurePath(label).stem, cohort)
    tables = [_Table(one, Source.open(workspace, one, ids, cohort.date_order)) for one in cohort.clinical]
    labs = [Source.open(workspace, one, ids, cohort.date_order) for one in cohort.labs]
    try:
        _check_names(cohort)
        return _records(cohort, tables, labs)
    except DefinitionError as error:
        raise DefinitionError(f"{label}{',' if str(error).startswith('key ') else ':'} {error}") from None


def _check_names(cohort: Cohort) -> None:
    taken: set[str] = set()
    for name in (name for table in (*cohort.clinical, *cohort.labs) for name in table.variables):
        if name.lower() in taken:
            raise DefinitionError(f"key variables.{name}: it is defined twice. {_TWICE}")
        if name.lower() in RESERVED or not name.strip() or name[0] in "^*":
            raise DefinitionError(f"key variables.{name}: the name is taken. Choose another.")
        taken.add(name.lower())
    outcomes = [name for table in cohort.clinical for name in table.outcomes]
    for name in (name for name in outcomes if outcomes.count(name) > 1):
        raise DefinitionError(f"key outcomes.{name}: two tables define it. {_TWICE}")


def _records(cohort: Cohort, tables: list[_Table], labs: list[Source]) -> Records:
    variables = VariableSet.of([table.keys for table in tables])
    patients = variables.patients
    details = _details(tables, patients)
    outcomes = dict(pair for table in tables for pair in _outcomes(table, details))
    _add_columns(variables, tables)
    for definition, source in zip(cohort.labs, labs, strict=True):
        for reading in read_labs(source, definition, details):
            variables.add(patients, reading, set())
    listed = dict(pair for table in (*cohort.clinical, *cohort.labs) for pair in table.variables.items())
    derivation = Derivation(variables, {name: one for name, one in listed.items() if one.sql})
    derivation.run(cohort.scores)
    columns = [reading.column for reading in variables.readings.values()]
    # A laboratory's export may hold the whole hospital.
    sources = [table.source for table in tables]
    sources += [lab.filter(lab.patients.is_in(patients["patient_id"].implode())) for lab in labs]
    notices = [notice for source in sources for notice in source.notices] + derivation.notices
    return Records(
        variables=variables.rounded(variables.patients),
        lesion_variables=variables.rounded(variables.lesions),
        columns=columns,
        details=details,
        outcomes=outcomes,
        tellers=list(_tellers(tables, variables)),
        patients_by_file=[(source.definition.file, source.patients) for source in sources],
        notices=[*notices, *_assumed_timing(columns, listed)],
    )


def _tellers(tables: list[_Table], variables: VariableSet) -> Iterator[tuple[str, str]]:
    for table in tables:
        for name, outcome in table.definition.outcomes.items():
            own = set(map(table.origin, outcome.columns))
            yield from ((name, variable) for variable, read in variables.origins.items() if own & read)


def _assumed_timing(columns: list[Column], listed: dict[str, Variable]) -> Iterator[Notice]:
    stated = {name for name, variable in listed.items() if variable.known}
    if late := sorted({one.name for one in columns if one.known == "after_treatment"} - stated):
        message = f"Taken as known after treatment, and left out of studies before it: {some_of(late, 30)}."
        yield Notice("after treatment", f"{message} `known:` says otherwise.")


def _details(tables: list[_Table], patients: pl.DataFrame) -> pl.DataFrame:
    details = patients.with_columns(site=pl.lit(None, pl.String), index_date=pl.lit(None, pl.Date))
    for table in tables:
        definition, source, found = table.definition, table.source, {}
        if definition.site:
            found["site"] = as_categories(source.text(definition.site))
        if definition.index_date:
            found["index_date"] = source.dates(definition.index_date, table.date_columns)
        for name, values in found.items():
            # A table of lesions often gives these on a patient's first row alone.
            given = source.filter(values.is_not_null())
            rows = given.distinct(
                given.patients.to_frame(), {name: values.drop_nulls()}, "Give each patient one."
            )
            both = details.join(rows, "patient_id", suffix=" here")
            for patient in both.filter(pl.col(name) != pl.col(f"{name} here"))["patient_id"].sort():
                raise DataError(
                    f'{definition.file}: an earlier table gives "{patient}" another {name}. Keep one.'
                )
            details = details.update(rows, "patient_id")
    return details


def _outcomes(table: _Table, details: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    source, keys = table.source, table.keys
    index_dates = keys.join(details, "patient_id", "left", maintain_order="left")["index_date"]
    for name, outcome in table.definition.outcomes.items():
        rows = read_outcome(
            source, name, outcome, index_dates if index_dates.count() else None, table.date_columns
        )
        distinct = source.distinct(keys, {name: rows.to_struct()}, _ONE_ROW)
        yield name, distinct.unnest(name).drop_nulls("event")


def _add_columns(variables: VariableSet, tables: list[_Table]) -> None:
    follow_up = {origin for table in tables for origin in table.follow_up}
    listed = [
        (table, name, one)
        for table in tables
        for name, one in table.definition.variables.items()
        if one.column
    ]
    # Sizes come first, since they tell whose categories stand for a patient with several lesions.
    listed.sort(key=lambda entry: term_named(entry[1]) is not term_named("tumor_size"))
    for table, name, variable in listed:
        assert variable.column
        keys, origin = table.keys, table.origin(variable.column)
        reading = read_variable(table.source, name, variable, variable.column)
        if origin in follow_up and not variable.known:
            reading = reading.known_after_treatment()
        rows = table.source.distinct(keys, {name: reading.values}, _ONE_ROW)
        variables.add(rows.drop(name), replace(reading, values=rows[name]), {origin})
