"""What the name of an annotation, or a manifest's `tissue`, says of an area."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import product

from hccdata.workspace.slides import AnnotationNames

EXCLUDED, UNKNOWN = "excluded", "unknown"
_TUMOR = r"tumou?r\w*|hcc|cancer\w*|carcinoma|malignant|neoplas\w+|lesion\w*"
_LEFT_OUT = (
    r"necro\w+|ignore\w*|exclu\w+|art[ei]facts?|folds?|blur\w*|holes?|blood|ha?emorrhage|stroma|capsule"
)
_APART = (
    r"non|no|not|without|peri|para|juxta|extra|around|surrounding|outside( of)?|(adjacent|next) to|\w+ from"
)
# In order: "tumour necrosis" is excluded, and "non-tumour" is no tumour.
_WORDS = (
    (EXCLUDED, _LEFT_OUT),
    ("non_tumor", rf"({_APART}) (the )?({_TUMOR})|({_APART})({_TUMOR})|({_TUMOR}) (free|adjacent)"),
    ("non_tumor", r"normal|benign|healthy|^nt?$"),
    ("tumor", rf"(intra)?({_TUMOR})|^t$"),
    ("non_tumor", r"liver(?! (mass|nodul|metasta))|parenchyma|adjacent|cirrho\w+"),
)
# "Non-necrotic tumour" and "tumour with capsule" are tumour.
_ASIDE = rf"\b(non|no|not|with|without|and) ({_LEFT_OUT})\b"


def meaning_of(names: Sequence[str], listed: AnnotationNames) -> str | None:
    """Tumour, other tissue or `EXCLUDED`, from the first of the names that says any."""
    for name in map(_folded, names):
        for meaning, patterns in listed:
            if any(fnmatchcase(name, re.sub(r"([?\[])", r"[\1]", _folded(one))) for one in patterns):
                return meaning
    for name in names:
        words = " ".join(re.findall(r"[^\W\d_]+", _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
        for text, (meaning, pattern) in product((re.sub(_ASIDE, "", words), words), _WORDS):
            if re.search(rf"\b({pattern})\b", text):
                return meaning
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()
