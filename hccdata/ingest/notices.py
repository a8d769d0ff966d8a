"""What ingest could not use or could not decide."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal[
    "refused",
    "skipped",
    "duplicate",
    "unknown phase",
    "unused segment",
    "no lesion",
    "doubtful mask",
    "identifying path",
]


@dataclass(frozen=True)
class Notice:
    kind: Kind
    patient_id: str | None
    source: Path | str
    message: str
