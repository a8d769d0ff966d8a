"""The regions that belong to a scan rather than to one of its lesions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hccdata.errors import DataError

if TYPE_CHECKING:
    from hccdata.imaging.grid import Grid
    from hccdata.imaging.mask import Mask

WHOLE_LIVER, WHOLE_IMAGE = WHOLE_REGIONS = ("whole_liver", "whole_image")


def whole_region(name: str, grid: Grid, liver: Mask | None, lesions: Sequence[Mask]) -> Mask:
    """The liver includes its lesions, which some masks leave out of it and others do not."""
    import numpy as np

    from hccdata.imaging.mask import Mask

    if name == WHOLE_IMAGE:
        return Mask(np.ones(grid.shape, bool), tuple(slice(0, length) for length in grid.shape), grid)
    if liver is None:
        raise DataError('there is no liver mask. Name one in a "liver_mask" column.')
    inside = liver.to_array()
    for lesion in lesions:
        inside[lesion.box] |= lesion.inside
    return Mask.of(inside, grid)
