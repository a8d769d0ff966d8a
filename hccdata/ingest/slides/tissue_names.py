"""What the name of an annotation, or a manifest's `tissue`, says of an area."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from hccdata.workspace.slides import AnnotationNames

EXCLUDED = "excluded"
_TUMOR = r"tumou?r\w*|hcc|cancer\w*|carcinoma|malignant|neoplas\w+|lesion\w*"
# In order: "tumour necrosis" is excluded, and "non-tumour" is no tumour.
_WORDS = {
    EXCLUDED: r"necro\w+|ignore\w*|exclu\w+|art[ei]facts?|folds?|blur\w*|holes?|blood|ha?emorrhage|stroma",
    "non_tumor": rf"(non|no|not|peri|para|extra|adjacent to|outside) ?({_TUMOR})|({_TUMOR}) (free|adjacent)"
    r"|normal|benign|healthy|^nt?$",
    "tumor": rf"{_TUMOR}|^t$",
}
_OTHERWISE_NON_TUMOR = r"liver|parenchyma|adjacent|cirrho\w+"


def meaning_of(names: Sequence[str], listed: AnnotationNames) -> str | None:
    """Tumour, other tissue or `EXCLUDED`, from the first of the names that says any."""
    folded = [_folded(name) for name in names]
    for name in folded:
        for meaning, patterns in listed:
            if any(fnmatchcase(name, re.sub(r"([?\[])", r"[\1]", _folded(one))) for one in patterns):
                return meaning
    for name in folded:
        words = " ".join(re.findall(r"[^\W\d_]+", name))
        for meaning, pattern in (*_WORDS.items(), ("non_tumor", _OTHERWISE_NON_TUMOR)):
            if re.search(rf"\b({pattern})\b", words):
                return meaning
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()
