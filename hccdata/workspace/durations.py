"""Spans of time, which the store keeps in days."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


def _plural(unit: Any) -> Any:
    return f"{unit.strip().lower().removesuffix('s')}s" if isinstance(unit, str) else unit


def _days(written: Any) -> float:
    parts = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*", str(written))
    if parts is None or _plural(parts[2]) not in DAYS_IN:
        raise ValueError(f'"{written}" is not a span of time. Write it like "3 years" or "18 months".')
    return float(parts[1]) * DAYS_IN[_plural(parts[2])]


TimeUnit = Annotated[Literal["days", "weeks", "months", "years"], BeforeValidator(_plural)]
Days = Annotated[float, BeforeValidator(_days), Field(gt=0)]


def describe(days: float) -> str:
    """The span in the largest unit that divides it: "3 years", "18 months"."""
    for unit, length in reversed(DAYS_IN.items()):
        if (count := round(days / length, 6)).is_integer():
            return f"{count:g} {unit.removesuffix('s') if count == 1 else unit}"
    return f"{days:g} days"
