"""Attaches the SEG and RTSTRUCT files of a DICOM folder to the volumes that they were drawn on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hccdata.digests import short_id
from hccdata.errors import some_of
from hccdata.ingest.dicom.series import DicomVolume, Survey
from hccdata.ingest.masks.source import MaskSource
from hccdata.ingest.notices import Kind, Notice
from hccdata.workspace.images import SegmentNames

LESION_WORDS = (
    r"tumou?r|tumeur|\bmass(e|es)?\b|l[eéä]sion|hcc|gtv|nodul|neoplas|carcinom|cancer|metasta|肿瘤|病灶|癌"
)
LIVER_WORDS = r"^(whole )?(liver|leber|foie|fegato|h[ií]gado|肝脏?)( parenchyma)?$"
# A liver "minus GTV", a ring round it or a thrombus of it is not the lesion.
_DERIVED_WORDS = r"(liver|body|ptv|ctv) .*gtv|minus|\bring|peri|margin|thromb|\bnon|\d ?mm|\bptv|\bctv"

Header = dict[str, Any]


@dataclass
class Drawn:
    """The masks of one volume."""

    lesions: list[tuple[str, Header, MaskSource]] = field(default_factory=list)
    livers: list[MaskSource] = field(default_factory=list)

    def liver_beside(self, lesion: MaskSource) -> MaskSource | None:
        """The one in the lesion's file, else the volume's only one."""
        nearest = [liver for liver in self.livers if liver.path == lesion.path] or self.livers
        return nearest[0] if len(nearest) == 1 else None

    def reader_of(self, lesion: str, header: Header) -> str | None:
        """Only where several files draw one lesion. Who drew it is a name, which is never read."""
        rivals = [other["SeriesDescription"] for name, other, _ in self.lesions if name == lesion]
        if len(rivals) == 1:
            return None
        description = header["SeriesDescription"]
        return (
            description
            if description and rivals.count(description) == 1
            else short_id(header["SOPInstanceUID"])
        )


def attach(found: Survey, names: SegmentNames) -> tuple[dict[DicomVolume, Drawn], list[Notice]]:
    by_patient: dict[str | None, list[DicomVolume]] = defaultdict(list)
    for volume in found.volumes:
        by_patient[volume.patient_id].append(volume)
    every_name = {segment["name"] for header in found.segmentations for segment in header["segments"]}
    takes_lone_segments = not names.lesion and not any(_is_lesion(name, names) for name in every_name)
    drawn: dict[DicomVolume, Drawn] = defaultdict(Drawn)
    notices = []

    def note(kind: Kind, header: Header, message: str) -> None:
        notices.append(Notice(kind, header["PatientID"], header["file"], message))

    for header in found.segmentations:
        volumes, remark = _drawn_on(header, by_patient[header["PatientID"]], found.series_uids)
        if remark:
            note("doubtful mask" if volumes else "refused", header, remark)
        path, unused = Path(header["file"]), []
        counts = Counter(segment["name"] for segment in header["segments"])
        for segment in header["segments"] if volumes else ():
            name, source = segment["name"], MaskSource(path, (path,), segment["number"])
            is_lone = takes_lone_segments and len(header["segments"]) == 1
            if is_lone:
                note(
                    "doubtful mask",
                    header,
                    f'no segment is named as a lesion, so "{name}" is measured as one.',
                )
            if is_lone or _is_lesion(name, names):
                lesion = name if counts[name] == 1 else f"{name} {segment['number']}"
                for volume in volumes:
                    drawn[volume].lesions.append((lesion, header, source))
            elif _is_liver(name, names):
                for volume in volumes:
                    drawn[volume].livers.append(source)
            else:
                unused.append(f'"{name}"')
        if unused:
            advice = "To measure one, list it under `segments: {lesion: [...]}`."
            note(
                "unused segment", header, f"{some_of(unused, 40)}: neither lesion nor liver by name. {advice}"
            )
    for volume, masks in drawn.items():
        if not masks.lesions:
            message = f"{volume.title} has a mask of the liver, but none of a lesion."
            notices.append(Notice("no lesion", volume.patient_id, masks.livers[0].path, message))
    return drawn, notices


def _drawn_on(
    header: Header, volumes: Sequence[DicomVolume], series_uids: set[str]
) -> tuple[list[DicomVolume], str | None]:
    """The volumes, and why there is none or what is in doubt."""
    references = set(header["references"])
    named = [one for one in volumes if one.acquisition["series_uid"] in references]
    shared = {one: len(references & one.instances) for one in named or volumes}
    most = max(shared.values(), default=0)
    if best := [one for one, count in shared.items() if count == most and (most or named)]:
        if (not most and any(one.parts > 1 for one in best)) or len(best) > 1:
            return best, f"it does not say which phase it was drawn on, and is used on {len(best)}."
        return best, None
    if references & series_uids:
        return [], "the series that it was drawn on was refused, or has another patient id."
    in_frame = [one for one in volumes if one.frame_of_reference in references]
    if len(in_frame) == 1:
        return (
            in_frame,
            f"its own series is missing, so it is used on {in_frame[0].title}, which shares its coordinates.",
        )
    return [], "the series that it was drawn on is not here. Add it, or pair the two in a manifest."


def _is_lesion(name: str, names: SegmentNames) -> bool:
    if names.lesion:
        return _is_listed(name, names.lesion)
    words = _spaced(name)
    return bool(re.search(LESION_WORDS, words)) and not re.search(_DERIVED_WORDS, words)


def _is_liver(name: str, names: SegmentNames) -> bool:
    return _is_listed(name, names.liver) if names.liver else bool(re.search(LIVER_WORDS, _spaced(name)))


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=\d)", " ", name.lower()).strip()


def _is_listed(name: str, patterns: Sequence[str]) -> bool:
    return any(re.fullmatch(re.escape(one).replace(r"\*", ".*"), name, re.I) for one in patterns)
