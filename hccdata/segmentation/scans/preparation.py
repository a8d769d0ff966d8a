"""A scan as the network sees it: on its spacing, in LPS order, cropped to the body and normalised."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, PositiveFloat, PositiveInt

from hccdata.errors import DataError
from hccdata.imaging.grid import Box, Grid, Reorientation, check_size
from hccdata.imaging.mask import Mask, bounding_box
from hccdata.imaging.volume import Volume
from hccdata.segmentation.scans.resampling import Resampling

AIR_SHARE = 0.1
"""Of the way from a scan's darkest voxel to its bright ones."""


class Window(NamedTuple):
    centre: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray) -> Window:
        return cls(float(values.mean()), float(values.std()) or 1.0)


class Preparation(BaseModel):
    """It is stored with the weights. Triples run x, y, z."""

    modality: str | None
    spacing_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    size: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """Takes precedence: every scan is resized to it."""
    window: Window | None = None
    """For CT, whose values have a unit. Any other scan is normalised by its own."""

    def shrunk(self, volume: Volume) -> Shrunk:
        turn = Reorientation.to_lps(volume.grid)
        upright = turn.of_grid(volume.grid)
        size = self.size or np.ceil(np.multiply(upright.size, upright.spacing) / self.spacing_mm - 1e-3)
        shape = tuple(int(size[axis]) for axis in np.argsort(turn.axes)[::-1])
        check_size(shape[::-1])
        finite = (
            np.nan_to_num(volume.array, posinf=0, neginf=0)
            if volume.array.dtype.kind == "f"
            else volume.array
        )
        values = turn.of_array(Resampling(volume.grid.shape, shape).of(finite))
        if finite.min() == finite.max():
            raise DataError("every voxel has the same value. Check that this is the scan.")
        body = bounding_box(values >= _air_level(values))
        assert body
        return Shrunk(values[body], body, shape, volume.grid)

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """Tissue keeps its contrast, and air and bone are compressed rather than cut off."""
        centre, spread = self.window or Window.of(values[values >= _air_level(values)])
        return np.arcsinh((values - centre) / spread)[None]


@dataclass(frozen=True, eq=False)
class Shrunk:
    values: np.ndarray
    body: Box
    """Where `values` lie in the whole scan, once that is resampled and in LPS order."""
    shape: tuple[int, ...]
    """Of the whole resampled scan, in the file's own order."""
    grid: Grid
    """The scan's own."""

    def share_of(self, mask: Mask) -> np.ndarray:
        """How much of each voxel of `values` the mask fills."""
        shares = Resampling(self.grid.shape, self.shape).of(mask.inside, mask.box)
        return Reorientation.to_lps(self.grid).of_array(shares)[self.body].clip(0, 1)

    def as_stored(self, shares: np.ndarray) -> np.ndarray:
        """An array like `values`, over the whole resampled scan in the file's own order."""
        whole = np.zeros(self.shape, np.float32)
        Reorientation.to_lps(self.grid).of_array(whole)[self.body] = shares
        return whole


def _air_level(values: np.ndarray) -> float:
    darkest, bright = np.percentile(values[::2, ::2, ::2], (0, 99))
    return float(darkest + AIR_SHARE * (bright - darkest))
