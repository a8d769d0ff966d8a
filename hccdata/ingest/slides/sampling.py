"""Where on a slide to look: for ROIs, and for a sample of its stains."""

from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from hccdata.imaging.box import Box
from hccdata.ingest.slides.quality import is_tissue
from hccdata.ingest.slides.slide import Slide

LONGEST_OVERVIEW_PIXELS, FINEST_OVERVIEW_MICRONS = 1024, 4
PLACES_PER_SIDE = 16
MOST_PLACES = 20_000
# Glass is not worth a try, nor a row among the rejected.
LEAST_TISSUE = 0.5
PATCHES, PATCH_UM = 24, 64


class TissueMap:
    """Where a slide has tissue, to judge by an overview of it."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        self._microns = max(max(slide.whole) / LONGEST_OVERVIEW_PIXELS, FINEST_OVERVIEW_MICRONS)

    def places(
        self, area: shapely.Geometry, side: float, random: np.random.Generator, least_tissue: float = 1
    ) -> np.ndarray:
        """The top left corners of squares of tissue that lie wholly within the area, shuffled.

        Those of the best-filled lattice come first, since squares placed freely would waste half of a small area.
        """
        per_side = int(np.clip(side / self._microns, 1, PLACES_PER_SIDE))
        # In whole pixels, so that a scan at the pixel size of the analysis is not interpolated.
        step = np.ceil(side / per_side / self.slide.microns_per_pixel) * self.slide.microns_per_pixel
        corners, shares = self._with_tissue(side, step, min(least_tissue, LEAST_TISSUE))
        shapely.prepare(area)
        chosen = np.flatnonzero(shapely.contains_xy(area, *(corners + side / 2).T))
        chosen = random.permutation(chosen)[:MOST_PLACES]
        chosen = chosen[shapely.covers(area, shapely.box(*corners[chosen].T, *(corners[chosen] + side).T))]
        lattices = (np.round(corners[chosen] / step).astype(int) % per_side) @ (1, per_side)
        best = np.bincount(lattices, shares[chosen], minlength=1).argmax()
        return corners[chosen[np.argsort(lattices != best, kind="stable")]]

    def patches(self, microns_per_pixel: float) -> list[np.ndarray]:
        """Pictures from all over the tissue. They do not depend on the ROIs, so a further ROI changes no other."""
        whole = self.slide.whole
        if whole.area_mm2 * 1e6 <= 4 * PATCHES * PATCH_UM**2:
            return [self.slide.read(whole, microns_per_pixel)]
        corners = self.places(shapely.box(*whole.corners), PATCH_UM, np.random.default_rng(0))
        # On a slide without tissue, any place will do.
        boxes = [Box(x, y, PATCH_UM, PATCH_UM) for x, y in corners[:PATCHES].tolist() or [(0, 0)]]
        return [self.slide.read(box, microns_per_pixel) for box in boxes]

    @cached_property
    def _is_tissue(self) -> np.ndarray:
        return is_tissue(self.slide.read(self.slide.whole, self._microns)).astype(np.float32)

    def _with_tissue(
        self, side: float, step: np.ndarray, least_share: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squares' corners, and the share of each that is tissue."""
        shares = ndimage.uniform_filter(self._is_tissue, max(round(side / self._microns), 1))
        xs, ys = map(np.arange, (0, 0), np.subtract(self.slide.whole[2:], side - 1e-6), step)
        columns, rows = (((one + side / 2) / self._microns).astype(int) for one in (xs, ys))
        shares = shares.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        down, across = np.nonzero(shares >= least_share)
        return np.column_stack([xs[across], ys[down]]), shares[down, across]


def apart_from(corners: np.ndarray, corner: np.ndarray, distance: float) -> np.ndarray:
    return corners[np.abs(corners - corner).max(axis=1) >= distance - 1e-6]
