"""Which of a table's columns look like outcomes, as keys for a drafted cohort file."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from hccdata.clinical.cells import plain
from hccdata.clinical.numbers import read_quantities
from hccdata.clinical.source import Source
from hccdata.clinical.vocabulary import term_named, words_of
from hccdata.ingest.dates import is_date

UNSETTLED = "?"
_ENDPOINTS = {
    "recurrence": r"\b(rfs|dfs|ttr)\b|recur|relaps|disease free",
    "progression": r"\b(pfs|ttp)\b|progress",
    "death": r"\bos\b|death|dead|died|vital|overall survival|^surviv",
}
_EVENT = (
    r"1(:.*)?|yes|y|true|recurred|recurrence|relapsed?|progressed|dead|died|deceased|m[12]|present|positive"
)
_NO_EVENT = r"0(:.*)?|no|n|false|(disease.?)?free|no recurrence|censored|alive|living|m0|absent|negative"


def dates_named(source: Source, columns: list[str], pattern: str) -> str | None:
    named = (column for column in columns if re.search(pattern, words_of(column)))
    return next((column for column in named if holds_dates(source.text(column))), None)


def holds_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(20)
    return 2 * sum(map(is_date, sample)) > len(sample)


def likely_outcomes(source: Source, columns: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's name and keys. What the table does not state, such as a unit, is `UNSETTLED`."""
    last_seen = dates_named(source, columns, r"follow ?up|last (seen|visit|contact)")
    for name, pattern in _ENDPOINTS.items():
        named = [column for column in columns if re.search(pattern, words_of(column))]
        statuses = [column for column in named if _is_status(source, column)]
        times = [column for column in named if column not in statuses and _holds_numbers(source, column)]
        if times and not statuses:
            statuses = [
                one for one in columns if words_of(one) in ("status", "event") and _is_status(source, one)
            ]
        date = dates_named(source, named, "")
        if statuses and times:
            unit = re.search(r"\b(day|week|month|year)s?\b", words_of(times[0]))
            yield (
                name,
                {"time": times[0], "unit": f"{unit[1]}s" if unit else UNSETTLED}
                | _status(source, statuses[0]),
            )
        elif date and last_seen:
            yield (
                name,
                {"date": date, "censor_date": last_seen} | (_status(source, statuses[0]) if statuses else {}),
            )
        elif statuses:
            yield name, {"time": UNSETTLED, "unit": UNSETTLED} | _status(source, statuses[0])
    for column in columns:
        if term_named(column) is term_named("mvi") and _is_status(source, column):
            yield "mvi", _status(source, column)
            break


def _is_status(source: Source, column: str) -> bool:
    values = plain(source.text(column)).drop_nulls()
    return 0 < values.n_unique() <= 3 and not values.str.contains(r"\d\d|\d[.,]\d|^[3-9]$").any()


def _holds_numbers(source: Source, column: str) -> bool:
    cells = source.text(column)
    return 2 * read_quantities(cells, source.marks)["value"].count() > cells.count()


def _status(source: Source, column: str) -> dict[str, Any]:
    values = source.text(column).drop_nulls().unique().sort()
    events, others = (
        values.filter(plain(values).str.contains(f"^({one})$")).to_list() for one in (_EVENT, _NO_EVENT)
    )
    # Under "alive" or "censored", a 1 or a yes means that nothing happened.
    if len(events) + len(others) < len(values) or re.search(r"alive|survived|censor|free$", words_of(column)):
        return {"event": column, "event_values": UNSETTLED, "no_event_values": UNSETTLED}
    if {*events, *others} <= {"1", "0"}:
        return {"event": column}
    return {"event": column, "event_values": events, "no_event_values": others}
