"""Where on a slide to look: for ROIs, and for a sample of its stains."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from hccdata.imaging.box import Box
from hccdata.ingest.slides.quality import is_tissue
from hccdata.ingest.slides.slide import Slide

LONGEST_OVERVIEW_PIXELS = 2048
PIXELS_PER_SIDE, PLACES_PER_SIDE = 32, 16
MOST_PLACES = 20_000
# Glass is not worth a try, nor a row among the rejected.
LEAST_TISSUE = 0.5
STAIN_PATCHES, STAIN_PATCH_UM, STAIN_MICRONS_PER_PIXEL = 24, 64, 0.5


class Places:
    """The squares of one size that hold tissue, to judge by an overview of the slide."""

    def __init__(self, slide: Slide, side_um: float, least_tissue: float = LEAST_TISSUE) -> None:
        self._slide, self._side, self._least_tissue = slide, side_um, min(least_tissue, LEAST_TISSUE)
        self._microns = max(side_um / PIXELS_PER_SIDE, max(slide.whole) / LONGEST_OVERVIEW_PIXELS)
        self._per_side = int(np.clip(side_um / self._microns, 1, PLACES_PER_SIDE))
        # In whole pixels, so that a scan at the pixel size of the analysis is not interpolated.
        self._step = np.ceil(side_um / self._per_side / slide.microns_per_pixel) * slide.microns_per_pixel

    def shuffled(self, area: shapely.Geometry, random: np.random.Generator) -> np.ndarray:
        """The top left corners of those that lie wholly within the area.

        Those of the best-filled lattice come first, since squares placed freely would waste half of a small area.
        """
        shapely.prepare(area)
        corners = self._corners[shapely.contains_xy(area, *(self._corners + self._side / 2).T)]
        corners = random.permutation(corners)[:MOST_PLACES]
        corners = corners[shapely.covers(area, shapely.box(*corners.T, *(corners + self._side).T))]
        lattices = (np.round(corners / self._step).astype(int) % self._per_side) @ (1, self._per_side)
        best = np.bincount(lattices, minlength=1).argmax()
        return corners[np.argsort(lattices != best, kind="stable")]

    @cached_property
    def _corners(self) -> np.ndarray:
        slide, side, microns = self._slide, self._side, self._microns
        tissue = is_tissue(slide.read(slide.whole, microns)).astype(np.float32)
        shares = ndimage.uniform_filter(tissue, max(round(side / microns), 1))
        xs, ys = map(np.arange, (0, 0), np.subtract(slide.whole[2:], side - 1e-6), self._step)
        columns, rows = (((one + side / 2) / microns).astype(int) for one in (xs, ys))
        shares = shares.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        down, across = np.nonzero(shares >= self._least_tissue)
        return np.column_stack([xs[across], ys[down]])


def apart_from(corners: np.ndarray, corner: np.ndarray, distance: float) -> np.ndarray:
    return corners[np.abs(corners - corner).max(axis=1) >= distance - 1e-6]


def stain_sample(slide: Slide) -> np.ndarray:
    """RGB pixels from all over the tissue. They do not depend on the ROIs, so a further ROI changes no other."""
    return np.concatenate(
        [slide.read(box, STAIN_MICRONS_PER_PIXEL).reshape(-1, 3) for box in _patches(slide)]
    )


def _patches(slide: Slide) -> Iterator[Box]:
    whole, side = slide.whole, STAIN_PATCH_UM
    if whole.area_mm2 * 1e6 <= 4 * STAIN_PATCHES * side**2:
        yield whole
        return
    corners = Places(slide, side).shuffled(shapely.box(*whole.corners), np.random.default_rng(0))
    if not len(corners):
        yield Box(0, 0, min(side, whole.width_um), min(side, whole.height_um))
    for x, y in corners[:STAIN_PATCHES]:
        yield Box(x, y, side, side)
