"""Dated measurements, of which each patient's last before treatment is taken."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from hccdata.clinical.cells import among
from hccdata.clinical.source import Source
from hccdata.clinical.variables import Reading, read_variable
from hccdata.errors import DataError, suggestion
from hccdata.ingest.dates import times_of_day
from hccdata.workspace.durations import describe
from hccdata.workspace.tables import LabTable


def read_labs(source: Source, labs: LabTable, index_dates: pl.DataFrame) -> Iterator[Reading]:
    """Each variable, with a value for every row of `index_dates`."""
    treated = source.patients.to_frame().join(index_dates, "patient_id", "left", maintain_order="left")
    days_before = (treated["index_date"] - source.dates(labs.date)).dt.total_days()
    # The day of treatment is out as well: a date cannot tell its morning from its evening.
    is_in_window = days_before.is_between(1, labs.window).fill_null(False)
    for name, variable in labs.variables.items():
        if variable.column is None:
            continue
        column, rows = labs.value or variable.column, is_in_window
        if labs.test:
            rows = rows & _results_of(source, labs.test, variable.column)
        # Later rows go before a cell of theirs is read, so that they cannot even sway a variable's type or unit.
        earlier = source.filter(rows)
        reading = read_variable(earlier, name, variable, column, labs.unit)
        results = earlier.patients.to_frame().with_columns(
            value=reading.values,
            moment=times_of_day(earlier.table.column(labs.date)).fill_null(0)
            - days_before.filter(rows) * 1440,
        )
        values = index_dates.join(_last(results), "patient_id", "left", maintain_order="left")["value"]
        if values.has_nulls():
            source.note(
                "gap",
                f"{name} has no value in the {describe(labs.window)} before the index date for "
                f"{values.null_count()} of {len(values)} patients. `window:` sets that span.",
            )
        yield replace(reading, values=values)


def _results_of(source: Source, column: str, test: str) -> pl.Series:
    tests = source.table.column(column)
    if not (rows := among(tests, [test])).any():
        advice = suggestion(test, tests.drop_nulls().unique().sort())
        raise DataError(f'{source.table.label}, column "{column}": there is no test "{test}". {advice}')
    return rows


def _last(results: pl.DataFrame) -> pl.DataFrame:
    """Of several at the same moment the median, so that the order of rows never matters."""
    latest = results.drop_nulls("value").filter(pl.col("moment") == pl.col("moment").max().over("patient_id"))
    value = pl.col("value")
    return latest.group_by("patient_id").agg(
        value.median() if results["value"].dtype.is_float() else value.min()
    )
