"""Outcomes from the columns of a clinical table."""

from collections.abc import Sequence

import polars as pl

from hccdata.clinical.cells import NOT_A_NUMBER, among, as_numbers, without_gaps
from hccdata.ingest.tables import TextTable
from hccdata.workspace.durations import DAYS_IN
from hccdata.workspace.tables import Outcome


def read_outcome(
    table: TextTable, patients: pl.Series, outcome: Outcome, missing: Sequence[str]
) -> pl.DataFrame:
    """patient_id, time_days, event and competing, of the patients whose outcome is known."""
    status = table.column(outcome.event)
    event, competing = among(status, outcome.event_values), among(status, outcome.competing_values)
    known = event | competing | among(status, outcome.no_event_values)
    table.refuse(
        ~known & without_gaps(table, outcome.event, missing).is_not_null(),
        outcome.event,
        "{} is in no list. Add it to `event_values`, `no_event_values`, `competing_values` or `missing`.",
    )
    days = pl.Series([None] * len(status), dtype=pl.Float64)
    if outcome.time and outcome.unit:
        written = without_gaps(table, outcome.time, missing)
        days = as_numbers(written) * DAYS_IN[outcome.unit]
        table.refuse(days.is_null() & written.is_not_null(), outcome.time, NOT_A_NUMBER)
        table.refuse(
            days < 0, outcome.time, "{} is a negative time. Correct it, or list it under `missing:`."
        )
        known &= days.is_not_null()
    return pl.DataFrame(
        {"patient_id": patients, "time_days": days, "event": event, "competing": competing}
    ).filter(known)
