"""The one way in which definitions and bytes become identities."""

import hashlib
import json
from datetime import date
from typing import Any


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(*parts: Any) -> str:
    """A 128-bit identity of JSON-like values, whatever the order of their mappings' keys."""
    return digest_bytes(
        json.dumps(parts, sort_keys=True, separators=(",", ":"), default=date.isoformat).encode()
    )[:32]


def short_id(*parts: Any) -> str:
    """An identity short enough to read and type: for versions, snapshots and models."""
    return digest_of(*parts)[:12]
