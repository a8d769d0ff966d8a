"""Outcomes from the columns of a clinical table."""

from collections.abc import Sequence

import polars as pl

from hccdata.clinical.cells import among
from hccdata.clinical.source import Source
from hccdata.clinical.units import unit_in_header, unit_key
from hccdata.errors import DataError, DefinitionError
from hccdata.ingest.dates import is_date
from hccdata.workspace.durations import DAYS_IN
from hccdata.workspace.tables import Outcome

LONGEST_FOLLOW_UP_YEARS = 60
_LISTS = "`event_values`, `no_event_values`, `competing_values` or `missing`"


def read_outcome(
    source: Source, name: str, outcome: Outcome, index_dates: pl.Series | None, date_columns: Sequence[str]
) -> pl.DataFrame:
    """time_days, event, competing and class for every row; all are null where the outcome is unknown."""
    if outcome.classes:
        return _classes(source, outcome)
    if outcome.ends and not outcome.unit:
        _require_dates(source, name, outcome, index_dates)
    ends = {
        kind: _days(source, column, outcome.unit, index_dates, date_columns)
        for kind, column in outcome.ends.items()
    }
    rows = _statuses(source, outcome, ends)
    if not ends:
        return rows
    rows = rows.with_columns(time_days=_time_to_first_end(source, outcome, rows, ends))
    _refuse_events_alone(source, name, outcome, rows)
    untimed = rows["event"].is_not_null() & rows["time_days"].is_null()
    source.note_rows(
        "gap", f"{name} has a status but no time, so it is unknown.", untimed, outcome.ends["event"]
    )
    return rows.select(
        pl.when(pl.col("time_days").is_not_null() & pl.col("event").is_not_null()).then(pl.all())
    )


def _classes(source: Source, outcome: Outcome) -> pl.DataFrame:
    """`event` tells the other classes from the first."""
    assert outcome.event
    observed = _meanings(source, outcome.event, outcome.classes, "`classes` or `missing`")
    event = observed != next(iter(outcome.classes))
    return pl.DataFrame({"event": event, "competing": event.set(event, False), "class": observed})


def _meanings(source: Source, column: str, lists: dict[str, list[str]], where_to_add: str) -> pl.Series:
    """The name of the list that each cell is in. A listed value counts even if it is a usual gap, such as "--"."""
    cells = source.table.column(column)
    found = cells.clear(len(cells))
    for meaning, values in lists.items():
        found = found.set(among(cells, values), meaning)
    unlisted = found.is_null() & source.text(column).is_not_null()
    source.table.refuse(unlisted, column, f"{{}} is in no list. Add it to {where_to_add}.")
    return found


def _statuses(source: Source, outcome: Outcome, ends: dict[str, pl.Series]) -> pl.DataFrame:
    competing = pl.repeat(False, len(source.patients), eager=True)
    if outcome.event:
        lists = {"event": outcome.event_values, "none": outcome.no_event_values}
        lists |= {} if outcome.competing_event else {"competing": outcome.competing_values}
        status = _meanings(source, outcome.event, lists, _LISTS)
        event, competing = status == "event", status == "competing"
    else:
        event = source.text(outcome.ends["event"]).is_not_null()
        # Where no time is blank, some table's way of writing "no event" has been taken for a time.
        source.table.refuse(
            ((ends["event"] == 0) | (ends["event"] == ends["censored"])) & event.all(),
            outcome.ends["event"],
            "{} may mean no event, since every patient has a time here. Leave it blank for those without the "
            "event, or name the status column as `event`.",
        )
    if outcome.competing_event:
        lists = {"none": outcome.no_event_values, "competing": outcome.competing_values}
        competing |= _meanings(source, outcome.competing_event, lists, _LISTS).eq_missing("competing")
    elif "competing" in ends:
        competing |= ends["competing"].is_not_null()
    return pl.DataFrame({"event": event, "competing": (competing & ~event).set(event.is_null(), None)})


def _time_to_first_end(
    source: Source, outcome: Outcome, rows: pl.DataFrame, ends: dict[str, pl.Series]
) -> pl.Series:
    to_event, column = ends["event"], outcome.ends["event"]
    if "competing" in ends:
        source.table.refuse(
            rows["event"] & (to_event > ends["competing"]),
            column,
            f'{{}} lies after the competing event in "{outcome.ends["competing"]}". Correct one of them.',
        )
    to_censoring = ends.get("censored", to_event).fill_null(to_event)
    source.table.refuse(
        ~rows["event"] & ~rows["competing"] & (to_event < to_censoring),
        column,
        "{} times an event, but the status says that there was none. Correct one of them.",
    )
    to_competing = ends.get("competing", to_censoring).fill_null(to_censoring)
    return rows.select(
        pl.when("event").then(to_event).when("competing").then(to_competing).otherwise(to_censoring)
    ).to_series()


def _require_dates(source: Source, name: str, outcome: Outcome, index_dates: pl.Series | None) -> None:
    if outcome.time and not any(map(is_date, source.text(outcome.time).drop_nulls().head(20))):
        raise DefinitionError(f'key outcomes.{name}: "time" needs a "unit": days, weeks, months or years.')
    if index_dates is None:
        raise DefinitionError(f'key outcomes.{name}: dates need a time zero. Add "index_date" to the table.')


def _days(
    source: Source, column: str, unit: str | None, index_dates: pl.Series | None, date_columns: Sequence[str]
) -> pl.Series:
    if unit:
        written = unit_key(unit_in_header(source.table.header(column)))
        if written in DAYS_IN and written != unit:
            raise DataError(
                f'{source.table.label}, column "{column}": its header says {written}, but `unit:` says {unit}. '
                "Correct one of them."
            )
        found = source.quantities(column, [unit_key(unit)])
        source.table.refuse(found["bound"].is_not_null(), column, "{} is a bound. Give the time itself.")
        days, too_early = found["value"] * DAYS_IN[unit], "is a negative time"
    else:
        assert index_dates is not None
        days = (source.dates(column, date_columns) - index_dates).dt.total_days().cast(pl.Float64)
        too_early = "lies before the index date"
    source.table.refuse(days < 0, column, f"{{}} {too_early}. Correct it, or list it under `missing:`.")
    source.table.refuse(
        days > LONGEST_FOLLOW_UP_YEARS * DAYS_IN["years"],
        column,
        f"{{}} is over {LONGEST_FOLLOW_UP_YEARS} years after treatment. Check `unit:`, or list it under `missing:`.",
    )
    return days


def _refuse_events_alone(source: Source, name: str, outcome: Outcome, rows: pl.DataFrame) -> None:
    """Without the follow-up of those who stayed free of the event, every estimate would be far too grim."""
    events, others = rows.filter("event")["time_days"], rows.filter(~pl.col("event"))["time_days"]
    # A 0 for everyone stands for a blank.
    others = others.clear(len(others)) if others.count() > 1 and not others.max() else others
    if events.count() and others.count() * len(events) < 0.5 * events.count() * len(others):
        raise DataError(
            f'{source.table.label}, outcome "{name}": only events have times. {events.count()} of {len(events)} '
            f"patients with the event have one, but {others.count()} of {len(others)} without it, so this is "
            "not survival data. Give their follow-up as `censor_time`, or leave out the time for a yes/no outcome."
        )
    followed = rows.filter(pl.col("event").is_null())["time_days"].count()
    if events.count() and others.is_empty() and followed:
        raise DataError(
            f'{source.table.label}, outcome "{name}": nobody is without the event, while {followed} patients with '
            f'follow-up have a gap in "{outcome.event}". If that means no event, add it to `no_event_values` ("" for blank).'
        )
