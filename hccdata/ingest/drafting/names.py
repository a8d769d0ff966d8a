"""What the path of a volume says of it: whose it is, whether it is a mask, and of which phase."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hccdata.ingest.dicom.phases import PHASE_WORDS, phases_named_in
from hccdata.ingest.volumes import VOLUME_ENDINGS

Role = Literal["image", "lesion", "liver"]

_MASK = "masks?|segs?|segmentations?|labels?(tr|ts)?|labelmaps?|rois?|vois?|gt|contours?|annotations?"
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


def read_names(paths: Sequence[Path], root: Path) -> list[Named]:
    """Only the part of each path below `root` counts."""
    texts = [_ENDING.sub(lambda ending: ending[1] or "", str(path.relative_to(root))) for path in paths]
    # "liver" in the name of every file is the data set's name, not a mask's.
    shared = frozenset.intersection(*map(words_of, texts)) & {
        "liver",
        *filter(_is_lesion_word, words_of(texts[0])),
    }
    return [_named(path, text, shared, _modality(root.name)) for path, text in zip(paths, texts, strict=True)]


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
    stretches = re.sub(rf"(?<![^\W_])(?:{described})(?![^\W_])|(?<=\d)_000\d$", "/", folders, flags=re.I)
    ids = [re.sub(r"^[\W_]+|[\W_]+$", "", stretch) for stretch in stretches.split("/")]
    return next((one for one in ids if re.search(r"\d", one)), next(filter(None, ids), "unnamed"))


def _named(path: Path, text: str, shared: frozenset[str], usual_modality: str | None) -> Named:
    words, own = words_of(text) - shared, words_of(Path(text).name) - shared
    role: Role = "image"
    if any(map(_is_lesion_word, own)):
        role = "lesion"
    elif "liver" in own:
        role = "liver"
    elif any(re.fullmatch(_MASK, word) for word in words):
        role = "lesion"
    phases = phases_named_in(text)
    modality = _modality(text) or usual_modality
    lesion, reader = (
        re.search(rf"\d.*(?:{one})[-_ ]?(\d\d?)(?!\d)", text, re.I) for one in (_LESION, _READER)
    )
    phase = phases[0] if len(phases) == 1 else None
    return Named(
        path, patient_in(text), role, words, modality, phase, lesion and lesion[1], reader and reader[1]
    )


def _modality(text: str) -> str | None:
    words = words_of(text)
    is_ct, is_mr = "ct" in words, bool(words & {"mr", "mri", "t1", "t2"})
    return None if is_ct == is_mr else "CT" if is_ct else "MR"


def _is_lesion_word(word: str) -> bool:
    return bool(re.fullmatch(_LESION, word))
