"""Other names that people give to the phases. The store keeps what was written, and matches by these."""

import re

_SYNONYMS = {
    "unenhanced": "pre, precontrast, noncontrast, nonenhanced, native, plain, nc",
    "arterial": "art, ap, hap, hepaticarterial",
    "portal": "venous, portalvenous, portovenous, pv, pvp, vp",
    "delayed": "delay, equilibrium, dp",
    "hepatobiliary": "hbp, hepatocellular, hepatocyte",
    "t1": "t1w, t1wi, t1weighted",
    "t2": "t2w, t2wi, t2weighted",
}
_USUAL = {
    synonym: phase for phase, synonyms in _SYNONYMS.items() for synonym in (phase, *synonyms.split(", "))
}


def usual_phase(written: str) -> str:
    """`portal` for "Portal venous phase". A name that is not known stays, in lower case."""
    return _USUAL.get(re.sub(r"[\W_]|phase$", "", written.lower()), written.lower())
