"""The `retraining` key of a study: when it is retrained, and what a new model must show to become current."""

import re
import zoneinfo
from calendar import monthrange
from typing import Annotated

from pydantic import AfterValidator, Field

from hccdata.errors import suggestion
from hccdata.workspace.yaml_file import Section, Text

MANUAL = "manual"
_WORDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
_FIELDS = {"minute": (0, 59), "hour": (0, 23), "day": (1, 31), "month": (1, 12), "weekday": (0, 7)}
_NAMES = {
    "month": ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    "weekday": ["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
}
_LEAP_YEAR = 2000


def _cron(written: str) -> str:
    """Checked here, since Dagster would refuse the whole workspace for one wrong schedule."""
    if (text := written.strip().lower().removeprefix("@")) == MANUAL:
        return MANUAL
    fields = _WORDS.get(text, text).split()
    if len(fields) != len(_FIELDS):
        raise ValueError(
            f'"{written}" is not a schedule. Write cron\'s five fields in quotes, as in "30 2 * * mon", '
            f"or one of {', '.join([*_WORDS, MANUAL])}."
        )
    _, _, days, months, _ = map(_values, _FIELDS, fields)
    if min(days) > max(monthrange(_LEAP_YEAR, month)[1] for month in months):
        raise ValueError(f'"{written}" names a day that its month does not have.')
    return " ".join(fields)


def _values(name: str, field: str) -> set[int]:
    lowest, highest = _FIELDS[name]
    numbered = re.sub(r"(?<![^,])\*(?![^,/])", f"{lowest}-{highest}", field)
    for number, word in enumerate(_NAMES.get(name, ()), lowest):
        numbered = re.sub(rf"(?<![\w/]){word}\b", str(number), numbered)
    values: set[int] = set()
    for part in numbered.split(","):
        found = re.fullmatch(r"(\d\d?)(?:-(\d\d?)(?:/(\d\d?))?)?", part, re.ASCII)
        first, last, step = map(int, (found[1], found[2] or found[1], found[3] or 1) if found else (0, 0, 0))
        if not (lowest <= first <= last <= highest and 1 <= step <= highest):
            raise ValueError(
                f'"{field}" is no {name} of a schedule. Write numbers from {lowest} to {highest}, as in 2, 2-5, */2 or *.'
            )
        values.update(range(first, last + 1, step))
    return values


def _time_zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = suggestion(name, sorted(zoneinfo.available_timezones()))
        raise ValueError(f'"{name}" is not a time zone such as Europe/Rome. {advice}') from None
    return name


class Retraining(Section):
    schedule: Annotated[Text, AfterValidator(_cron)] = MANUAL
    time_zone: Annotated[Text, AfterValidator(_time_zone)] = "UTC"
    holdout: float = Field(default=0.2, gt=0, le=0.5)
    """The share of patients that no model of the study learns from."""
    margin: float = Field(default=0.05, ge=0, le=0.2)
    """How much lower a new model's AUC or C-index may be, at the lower end of the 95% interval."""
    fewest_events: int = Field(default=10, ge=5)
