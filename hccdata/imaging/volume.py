"""Intensities on a grid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import Box, Grid, Reorientation

if TYPE_CHECKING:
    import SimpleITK as sitk


@dataclass(frozen=True, eq=False)
class Volume:
    array: np.ndarray
    grid: Grid

    @classmethod
    def of(cls, image: sitk.Image) -> Volume:
        """A read-only view of the image's voxels: nothing is copied."""
        if image.GetDimension() != 3:
            raise DataError(f"has {image.GetDimension()} dimensions, where a volume has 3.")
        if image.GetNumberOfComponentsPerPixel() != 1:
            raise DataError("has several values per voxel, as a colour image does. Save one value per voxel.")
        return cls(np.asarray(_ImageMemory(image)), Grid.of(image))

    def to_image(self) -> sitk.Image:
        return self.grid.image_of(self.array)

    def cropped(self, box: Box) -> Volume:
        return Volume(self.array[box], self.grid.cropped(box))

    def canonical(self) -> Volume:
        """The same scan in LPS order, in a pixel type that its values decide rather than its file."""
        turn = Reorientation.to_lps(self.grid)
        return Volume(turn.of_array(in_canonical_type(self.array)), turn.of_grid(self.grid))


def in_canonical_type(array: np.ndarray) -> np.ndarray:
    """The smaller of int16 and int32 that holds every value exactly, else float32."""
    for whole_type in (np.int16, np.int32):
        if array.dtype == whole_type:
            return array
        with np.errstate(invalid="ignore"):
            whole = array.astype(whole_type)
        if np.array_equal(whole, array):
            return whole
    return array.astype(np.float32, copy=False)


class _ImageMemory:
    """Keeps a SimpleITK image alive for as long as NumPy looks into it, which SimpleITK's own view does not."""

    def __init__(self, image: sitk.Image) -> None:
        import SimpleITK as sitk

        self._view = sitk.GetArrayViewFromImage(image)
        self._image = image
        self.__array_interface__ = self._view.__array_interface__
