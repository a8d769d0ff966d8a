"""What a report is made of. Every string in it is plain text: the page escapes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import isnan
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Table:
    name: str
    """Its CSV file's."""
    caption: str
    rows: list[dict[str, str]]
    note: str = ""


@dataclass(frozen=True)
class Figure:
    name: str
    """Its file's."""
    caption: str
    drawing: matplotlib.figure.Figure | bytes
    """Or a JPEG."""
    is_key: bool = False
    """Whether the Dagster UI shows it too. Such a figure shows no single patient."""

    @property
    def kind(self) -> str:
        return "jpeg" if isinstance(self.drawing, bytes) else "svg"


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.paragraphs or self.tables or self.figures)


def number(value: float | None, decimals: int = 2) -> str:
    if value is None or isnan(value):
        return "–"
    return f"{value:.{decimals}f}" if abs(value) < 1e5 else f"{value:.2g}"


def interval(value: float | None, low: float | None, high: float | None, decimals: int = 2) -> str:
    if value is None or low is None or high is None or isnan(low):
        return number(value, decimals)
    return f"{number(value, decimals)} ({number(low, decimals)} to {number(high, decimals)})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)


def p_statement(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {number(p, 3)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
