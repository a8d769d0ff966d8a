"""Units as laboratories spell them."""

import re
import unicodedata

_SAME = {"iu/l": "u/l", "ui/l": "u/l", "yr": "years", "y": "years", "year": "years", "yrs": "years",
         "month": "months", "week": "weeks", "day": "days", "sec": "s", "seconds": "s"}  # fmt: skip


def unit_key(written: str) -> str:
    """One text for every spelling of a unit: µmol/L and umol/l; 10^9/L, ×10⁹/L and 10E9/l."""
    key = "".join(unicodedata.normalize("NFKC", written).lower().split()).replace("μ", "u").replace("mc", "u")
    key = re.sub(r"^[x×*]?10(\^|\*+|e)?(\d+)/", r"10^\2/", key).replace("mm^3", "ul").replace("mm3", "ul")
    return _SAME.get(key, key.removeprefix("cells"))


def unit_in_header(header: str) -> str:
    """What stands where a unit would, in "Size (mm)" or "DFS_MONTHS", but not in "RFS at 5 years"."""
    found = re.search(r"[(\[](?:in )?([^()\[\]]*)[)\]]\s*$|[^\d\s_][\s_]+([^\W_]+)$", header)
    return found[1] or found[2] or "" if found else ""
