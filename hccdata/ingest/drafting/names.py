"""What the path of a volume says of it: whose it is, whether it is a mask, and of which phase."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hccdata.ingest.dicom.phases import PHASE_WORDS, phases_named_in
from hccdata.ingest.volumes import VOLUME_ENDINGS

Role = Literal["image", "lesion", "liver"]

# ITK-SNAP offers to save a mask as "Untitled".
_MASK = (
    "untitled|masks?|segs?|segmentations?|labels?(tr|ts)?|labelmaps?|rois?|vois?|gt|contours?|annotations?"
)
_LESION = "tumou?rs?|lesions?|gtv|mass"
_READER = "reader|rater|observer"
_IMAGE = "images?(tr|ts)?|imgs?|vol(umes?)?|scans?|nifti|nii|dicom|ct|mri?|ap|phase"
_GROUPING = r"(batch|site|cent(er|re)|hospital|fold|part|(data)?set|task|cohort|group)[\W_]*\d.*"
_DATE = r"(19|20)\d\d(\W?[01]\d\W?[0-3]\d)?"
_ENDING = re.compile(rf"(\.seg)?({'|'.join(map(re.escape, VOLUME_ENDINGS))})$", re.I)


@dataclass(frozen=True)
class Named:
    path: Path
    patient_id: str
    role: Role
    words: frozenset[str]
    modality: str | None
    phase: str | None
    lesion: str | None
    reader: str | None
    date: str | None = None


def read_names(paths: Sequence[Path], root: Path) -> list[Named]:
    """Only the part of each path below `root` counts."""
    texts = [_ENDING.sub(lambda ending: ending[1] or "", str(path.relative_to(root))) for path in paths]
    # "liver" in the name of every file is the data set's name, not a mask's.
    shared = frozenset.intersection(*map(words_of, texts)) & {
        "liver",
        *filter(_is_lesion_word, words_of(texts[0])),
    }
    named = [
        _named(path, text, shared, _modality(root.name)) for path, text in zip(paths, texts, strict=True)
    ]
    stems = _stems({one.patient_id for one in named})
    return [replace(one, patient_id=stems.get(one.patient_id, one.patient_id)) for one in named]


def _stems(ids: set[str]) -> dict[str, str]:
    """P1_VP and P1_DP are one patient, where other ids end in the same words."""
    split = {one: parts for one in ids if (parts := re.fullmatch(r"(.*\d)([\W_]\D+)", one))}
    stems = Counter([*ids, *(parts[1] for parts in split.values())])
    endings = Counter(parts[2] for parts in split.values())
    recurring = {parts[2] for parts in split.values() if stems[parts[1]] > 1 and endings[parts[2]] > 1}
    return {one: parts[1] for one, parts in split.items() if parts[2] in recurring}


def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"t[12]|[^\W\d_]+|\d+", text.lower()))


def patient_in(text: str) -> str:
    """The first stretch of the path that holds a number, between folders and the words that describe a file."""
    numbered = f"(?:{_LESION}|{_READER}|{_MASK}|scan|phase)\\d+"
    described = "|".join(
        [numbered, _MASK, _LESION, _READER, _IMAGE, r"(?<=\d[\W_])liver", *PHASE_WORDS.values()]
    )
    folders = "/".join(
        part for part in text.split("/") if not re.fullmatch(f"{_GROUPING}|{_DATE}", part, re.I)
    )
    # nnU-Net numbers a case's channels from _0000.
    folders = re.sub(r"(\d[^/]*)_000\d$", r"\1", folders)
    stretches = re.sub(rf"(?<![^\W_])(?:{described})(?![^\W_])", "/", folders, flags=re.I)
    ids = [re.sub(r"^[\W_]+|[\W_]+$", "", stretch) for stretch in stretches.split("/")]
    return next((one for one in ids if re.search(r"\d", one)), next(filter(None, ids), "unnamed"))


def _named(path: Path, text: str, shared: frozenset[str], usual_modality: str | None) -> Named:
    words, own = words_of(text) - shared, words_of(Path(text).name) - shared
    is_mask = any(re.fullmatch(_MASK, word) for word in words)
    role: Role = "image"
    if any(map(_is_lesion_word, own)):
        role = "lesion"
    elif "liver" in own and (is_mask or not re.search(rf"liver[-_ ]({_IMAGE})(?![a-z])", path.name.lower())):
        role = "liver"
    elif is_mask:
        role = "lesion"
    phases = phases_named_in(text)
    modality = _modality(text) or usual_modality
    lesion, reader = (
        re.search(rf"\d.*(?:{one})[-_ ]?(\d\d?)(?!\d)", text, re.I) for one in (_LESION, _READER)
    )
    phase = phases[0] if len(phases) == 1 else None
    patient = patient_in(text)
    date = _date_in(text.partition(patient)[2])
    return Named(
        path, patient, role, words, modality, phase, lesion and lesion[1], reader and reader[1], date
    )


def _date_in(text: str) -> str | None:
    """That of a folder within the patient's. One above it is more likely the day of the export."""
    with suppress(ValueError):
        if found := re.search(r"/((?:19|20)\d\d)\W?([01]\d)\W?([0-3]\d)/", text):
            return str(datetime.date(*map(int, found.groups())))
    return None


def _modality(text: str) -> str | None:
    words = words_of(text)
    is_ct, is_mr = "ct" in words, bool(words & {"mr", "mri", "t1", "t2"})
    return None if is_ct == is_mr else "CT" if is_ct else "MR"


def _is_lesion_word(word: str) -> bool:
    return bool(re.fullmatch(_LESION, word))
