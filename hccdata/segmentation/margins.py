"""Regions around a lesion, in millimetres between the centres of voxels."""

import numpy as np
from scipy import ndimage

from hccdata.errors import DataError
from hccdata.imaging.grid import Box, Grid
from hccdata.imaging.mask import Mask

# A file may hold a 5 mm slice as 5.0000005 mm, and a 5 mm margin must still reach it.
_ROUNDING_MM = 1e-3


def shell(lesion: Mask, width_mm: float, liver: Mask | None = None) -> Mask:
    """The tissue within `width_mm` outside the lesion, clipped to the liver when one is given."""
    box = lesion.box_within(width_mm)
    around = _around(lesion, width_mm, liver, box)
    if not around.any():
        raise DataError(
            f"no voxel{' of the liver' if liver else ''} lies within {width_mm:g} mm outside the lesion."
        )
    return Mask.of(around, lesion.grid, box)


def dilated(lesion: Mask, width_mm: float, liver: Mask | None = None) -> Mask:
    """The lesion and its shell. The lesion stays whole, since many liver masks leave tumours out."""
    box = lesion.box_within(width_mm)
    return Mask.of(lesion.to_array(box) | _around(lesion, width_mm, liver, box), lesion.grid, box)


def ring(lesion: Mask, width_mm: float, liver: Mask | None = None) -> Mask:
    """The tissue within `width_mm` of the lesion's border, on either side."""
    box = lesion.box_within(width_mm)
    inside = lesion.to_array(box)
    band = _around(lesion, width_mm, liver, box) | (inside & _is_near(~inside, width_mm, lesion.grid))
    if not band.any():
        raise DataError(f"no voxel lies within {width_mm:g} mm of the lesion's border.")
    return Mask.of(band, lesion.grid, box)


def rest_of_liver(liver: Mask | None, lesions: list[Mask]) -> Mask:
    if liver is None:
        raise DataError('there is no liver mask. Name one in a "liver_mask" column.')
    rest = liver.inside & ~np.any([lesion.to_array(liver.box) for lesion in lesions], axis=0)
    if not rest.any():
        raise DataError("the lesions fill the whole liver mask.")
    return Mask.of(rest, liver.grid, liver.box)


def distance_mm(target: np.ndarray, grid: Grid) -> np.ndarray:
    """From each voxel of a block of `grid` to the nearest one of `target`."""
    if not target.any():
        return np.full(target.shape, np.inf)
    return ndimage.distance_transform_edt(~target, grid.spacing[::-1])


def _is_near(target: np.ndarray, width_mm: float, grid: Grid) -> np.ndarray:
    return distance_mm(target, grid) <= width_mm + _ROUNDING_MM


def _around(lesion: Mask, width_mm: float, liver: Mask | None, box: Box) -> np.ndarray:
    inside = lesion.to_array(box)
    around = _is_near(inside, width_mm, lesion.grid) & ~inside
    return around if liver is None else around & liver.to_array(box)
