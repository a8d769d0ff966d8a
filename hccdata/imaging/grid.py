"""Where voxels lie in the patient."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations, product
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError

if TYPE_CHECKING:
    import SimpleITK as sitk

Box = tuple[slice, ...]
"""A block of an array, in the array's order of axes: z, y, x."""

# File formats round origins and spacings differently, but never by a tenth of a voxel.
ROUNDING_VOXELS = 0.1
# A whole-body CT at half a millimetre has about this many.
MAX_VOXELS = 2**30


def check_size(size: tuple[int, ...]) -> None:
    """Refuses, before any is read, more voxels than memory is likely to hold."""
    if prod(size) > MAX_VOXELS:
        raise DataError(f"its size of {size} is over the limit of {MAX_VOXELS:,} voxels. Crop it.")


@dataclass(frozen=True)
class Grid:
    """A lattice in LPS millimetres. Fields run x, y, z, as in ITK; `shape` and arrays run z, y, x."""

    size: tuple[int, ...]
    spacing: tuple[float, ...]
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, image: sitk.Image | sitk.ImageFileReader) -> Grid:
        """Its first three axes: a fourth is time."""
        cosines = np.reshape(image.GetDirection(), (image.GetDimension(), -1))[:3, :3].ravel().tolist()
        return cls(image.GetSize()[:3], image.GetSpacing()[:3], image.GetOrigin()[:3], tuple(cosines))

    @classmethod
    def from_stored(cls, fields: dict[str, list]) -> Grid:
        """From JSON, which has turned its tuples into lists."""
        return cls(**{field: tuple(values) for field, values in fields.items()})

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def voxel_mm3(self) -> float:
        return prod(self.spacing)

    @property
    def steps(self) -> np.ndarray:
        """Column k is the move in millimetres for one step along axis k."""
        return np.reshape(self.direction, (3, 3)) * self.spacing

    def to_points(self, indices: np.ndarray) -> np.ndarray:
        return indices @ self.steps.T + self.origin

    def to_indices(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ np.linalg.inv(self.steps).T

    def corners(self) -> np.ndarray:
        """The indices of the eight outermost voxels."""
        return np.array(list(product(*((0, length - 1) for length in self.size))))

    def matches(self, other: Grid) -> bool:
        """Whether both are the same voxels, but for rounding."""
        if self.size != other.size:
            return False
        drift = other.to_indices(self.to_points(self.corners())) - self.corners()
        return bool(np.abs(drift).max() < ROUNDING_VOXELS)

    def cropped(self, box: Box) -> Grid:
        origin = self.to_points(np.array([span.start for span in box[::-1]]))
        size = tuple(span.stop - span.start for span in box[::-1])
        return replace(self, size=size, origin=tuple(origin.tolist()))

    def image_of(self, array: np.ndarray) -> sitk.Image:
        import SimpleITK as sitk

        image = sitk.GetImageFromArray(array, isVector=False)
        image.SetSpacing(self.spacing)
        image.SetOrigin(self.origin)
        image.SetDirection(self.direction)
        return image


@dataclass(frozen=True)
class Reorientation:
    """The swaps and flips of axes that bring a grid closest to LPS. No voxel is interpolated."""

    axes: tuple[int, ...]
    flips: tuple[bool, ...]

    @classmethod
    def to_lps(cls, grid: Grid) -> Reorientation:
        cosines = np.reshape(grid.direction, (3, 3))
        axes = max(permutations(range(3)), key=lambda order: np.abs(cosines[range(3), order]).sum())
        return cls(axes, tuple(bool(cosines[row, axis] < 0) for row, axis in enumerate(axes)))

    def of_grid(self, grid: Grid) -> Grid:
        first_voxel = np.zeros(3)
        for axis, flip in zip(self.axes, self.flips, strict=True):
            first_voxel[axis] = flip * (grid.size[axis] - 1)
        cosines = np.reshape(grid.direction, (3, 3))[:, self.axes] * np.where(self.flips, -1, 1)
        return Grid(
            size=tuple(grid.size[axis] for axis in self.axes),
            spacing=tuple(grid.spacing[axis] for axis in self.axes),
            origin=tuple(grid.to_points(first_voxel).tolist()),
            direction=tuple(cosines.ravel().tolist()),
        )

    def of_array(self, array: np.ndarray) -> np.ndarray:
        flipped = tuple(axis for axis, flip in enumerate(self.flips) if flip)
        return np.flip(array.T.transpose(self.axes), flipped).T
