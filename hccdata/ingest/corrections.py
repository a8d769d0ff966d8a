"""Names exported masks so that a corrected one finds its way back."""

import re
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

_NAME = re.compile(r"([0-9a-f]{12})_lesion-([A-Za-z0-9%]+)(?:_reader-([A-Za-z0-9%]+))?[-_.]")


class MaskKey(NamedTuple):
    image_id: str
    lesion: str
    reader: str | None

    @classmethod
    def in_name(cls, file_name: str) -> Self | None:
        named = _NAME.search(file_name)
        return cls(named[1], unquote(named[2]), named[3] and unquote(named[3])) if named else None

    def file_stem(self, patient_id: str, phase: str | None) -> str:
        reader = f"_reader-{_escaped(self.reader)}" if self.reader else ""
        return f"{image_stem(patient_id, phase, self.image_id)}_lesion-{_escaped(self.lesion)}{reader}"


def image_stem(patient_id: str, phase: str | None, image_id: str) -> str:
    return re.sub(r"\W+", "-", "_".join(filter(None, [patient_id, phase, image_id])))


def _escaped(text: str) -> str:
    return re.sub(r"[-_.~]", lambda mark: f"%{ord(mark[0]):02X}", quote(text, safe=""))
