"""The regions that a feature set can name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from hccdata.errors import DefinitionError, suggestion

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask


def region_named(name: str) -> Callable[[Mask, Mask | None], Mask]:
    """The function that derives the region from a lesion and, where there is one, the liver."""
    if name != "tumor":
        raise DefinitionError(f'"{name}" is not a region. {suggestion(name, ["tumor"])}')
    return lambda lesion, liver: lesion
