"""What a cohort, feature set or study may be called."""

import re

ALLOWED = "a-z, A-Z, 0-9, _ and -"


def is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", text))


def identity_of(name: str) -> str:
    """Names with one identity would collide: SQL ignores letter case, and Dagster reads - as _."""
    return name.lower().replace("-", "_")
