"""What a user should know of a table, although it was read."""

from typing import Literal, NamedTuple

Kind = Literal[
    "unit", "implausible", "bound", "gap", "free text", "after treatment", "score", "not a feature"
]


class Notice(NamedTuple):
    kind: Kind
    message: str
    source: str | None = None
    patient_id: str | None = None
