"""How a feature describes itself in `feature_catalog` and the Dagster UI."""

from typing import Literal, NamedTuple

Timing = Literal["before_treatment", "after_treatment"]

EMBEDDING = "embedding"
"""The column of a feature set whose rows are vectors."""


class Column(NamedTuple):
    name: str
    description: str
    unit: str | None = None
    known: Timing = "before_treatment"
