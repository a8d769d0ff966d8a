"""Dates in local spellings. Where the order of day and month is in doubt, it is asked for, never guessed."""

import datetime
import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from hccdata.ingest.tables import TextTable
from hccdata.workspace.dates import DateOrder

# How the months begin in English, German, French, Italian, Spanish, Portuguese and Dutch.
_MONTHS = ("jan|gen|ene", "fe[bv]", "ma[ae]?r|mrz|mrt", "a[pvb]r", "ma[yig]|mei", "jun|juin|giu", "jul|juil|lug",
           "aug|aou|ago", "se[pt]", "o[cktu]t", "nov", "d[ei][cz]")  # fmt: skip
_FIELDS: dict[DateOrder, str] = {"day_first": "dmy", "month_first": "mdy", "year_first": "ymd"}
_TIME_OF_DAY = r"(?i)[T ,]\s*\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*(Z|UTC|[+-]\d\d:?\d\d)?$"
_FILLERS = {"de", "of", "st", "nd", "rd", "th", "er"}
_LAST_SHORT_YEAR = 68  # As POSIX has it: 68 is 2068, and 69 is 1969.
_YEARS = range(1900, 2200)


def read_dates(
    table: TextTable, column: str, order: DateOrder | None = None, beside: Sequence[str] = ()
) -> pl.Series:
    """A column as dates. The table's other date columns, `beside`, help to tell the order of day and month."""
    cells = _without_time(table.column(column))
    others = (_without_time(table.column(name)) for name in set(beside) - {column})
    spellings = {text for one in (cells, *others) for text in one.drop_nulls().unique()}
    readings = {text: _readings(text) for text in spellings}

    def read_as(one: DateOrder) -> pl.Series:
        dates = {text: found[one] for text, found in readings.items() if one in found}
        return cells.replace_strict(dates, default=None, return_dtype=pl.Date)

    fits = {one: sum(one in found for found in readings.values()) for one in _FIELDS}
    best = [order] if order else [one for one in fits if fits[one] == max(fits.values())]
    dates = read_as(best[0])
    unread = dates.is_null() & cells.is_not_null()
    table.refuse(
        unread & cells.str.contains(r"^\d{5}(\.\d+)?$"),
        column,
        "{} is a spreadsheet's day number. Format the column as dates, and save it again.",
    )
    table.refuse(
        unread & cells.is_in([text for text, found in readings.items() if found]),
        column,
        f"{{}} is no date when read {best[0].replace('_', ' ')}, as the other dates are. Write all alike.",
    )
    table.refuse(unread, column, "{} is not a date like 2019-04-03. Correct it, or leave the cell empty.")
    for other in best[1:]:
        table.refuse(
            dates.ne_missing(read_as(other)),
            column,
            f"{{}} is ambiguous. Add `date_order: {best[0]}` or `date_order: {other}` to the cohort's file.",
        )
    return dates


def times_of_day(cells: pl.Series) -> pl.Series:
    """The minutes since midnight that follow each date; null where there are none."""
    parts = cells.str.extract_groups(r"(?i)[T ,](\d{1,2}):(\d\d)[\d:.,\s]*([ap]m)?").struct.unnest()
    hour, minute, half = pl.col("1").cast(int), pl.col("2").cast(int), pl.col("3").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(int))
    return parts.select(hour * 60 + minute).to_series()


def is_date(text: str) -> bool:
    return bool(_readings(re.sub(_TIME_OF_DAY, "", text)))


def _without_time(cells: pl.Series) -> pl.Series:
    return cells.str.replace(_TIME_OF_DAY, "")


def _readings(text: str) -> dict[DateOrder, datetime.date]:
    """The date under each order that makes one of it. A spelling that is beyond doubt fits every order."""
    plain = unicodedata.normalize("NFKD", text.lower()).translate(dict.fromkeys(range(0x300, 0x370)))
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", plain)
    parts = [part for part in re.findall(r"[0-9]+|[a-z]+", plain) if part not in _FILLERS]
    if len(parts) != 3:
        return {}
    if len(parts[0]) == 4 and parts[0].isdigit():
        certain = "ymd"
    elif parts[0].isalpha():
        certain = "mdy"
    elif parts[1].isalpha():
        certain = "dmy"
    else:
        found = {order: _date(parts, fields) for order, fields in _FIELDS.items()}
        # Nobody who writes 03.04.2019 with dots means March.
        if not (found["day_first"] and re.fullmatch(r"\d+\. ?\d+\. ?\d{4}\.?", plain)):
            return {order: date for order, date in found.items() if date}
        return {"day_first": found["day_first"]}
    return dict.fromkeys(_FIELDS, date) if (date := _date(parts, certain)) else {}


def _date(parts: list[str], fields: str) -> datetime.date | None:
    year, month, day = (parts[fields.index(field)] for field in "ymd")
    named = [number for number, start in enumerate(_MONTHS, start=1) if re.match(start, month)]
    try:
        century = 0 if len(year) != 2 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
        date = datetime.date(century + int(year), named[0] if named else int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return date if date.year in _YEARS else None
