"""What a cohort says of its scans, in one form whether a manifest or a DICOM folder said it."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hccdata.errors import DataError
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.masks.source import MaskSource


@dataclass(frozen=True, eq=False)
class Entry:
    """A scan, with one of its masks or without."""

    patient_id: str
    image: ImageSource
    modality: str | None = None
    phase: str | None = None
    date: datetime.date | None = None
    acquisition: Mapping[str, Any] = field(default_factory=dict)
    mask: MaskSource | None = None
    liver: MaskSource | None = None
    lesion: str | None = None
    reader: str | None = None

    def split(self, parts: int) -> list[Entry]:
        """An entry for each volume of a 4D file that this one asks for."""
        if self.image.stack:
            return [self]
        return [
            replace(self, image=replace(self.image, part=part), phase=phase)
            for part, phase in named_parts(parts, self.image.part, self.phase).items()
        ]


def named_parts(parts: int, part: int | None, phase: str | None) -> dict[int | None, str | None]:
    """The phase of each part that a manifest's row asks for. An image that is not split has the part None."""
    if part and part > parts:
        raise DataError(f'it holds {parts} volume(s), so there is no part {part}. Correct the "part" column.')
    if parts == 1:
        return {None: phase}
    if part:
        return {part: phase}
    phases = re.split(r"\s*[;,|]\s*", phase) if phase else [None] * parts
    if len(phases) != parts:
        raise DataError(
            f'it holds {parts} volumes, and "{phase}" names {len(phases)}. Name each in order, as in '
            '"arterial; portal", or choose one in a "part" column.'
        )
    return dict(enumerate(phases, start=1))
