"""Opens a slide once, and chooses and judges its ROIs."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from hccdata.imaging.box import Box
from hccdata.ingest.slides import quality
from hccdata.ingest.slides.areas import Areas, areas_of
from hccdata.ingest.slides.manifest import ListedSlide
from hccdata.ingest.slides.sampling import TissueMap, apart_from
from hccdata.ingest.slides.slide import Slide, open_slide
from hccdata.workspace.slides import Rois, SlideSources

TRIES_PER_ROI = 5

Row = dict[str, Any]


def inspect_slide(path: Path, digest: str, listed: ListedSlide, cohort: SlideSources) -> dict[str, Any]:
    """Runs in a worker. The slide's cells and its rows of `slide_areas` and `rois`, as plain values."""
    with open_slide(path, listed.microns_per_pixel) as slide:
        areas = areas_of(slide, listed.areas, cohort)
        tissue_map = TissueMap(slide)
        contrast = quality.nucleus_contrast(tissue_map.patches(quality.MICRONS_PER_PIXEL))

        def judged(tissue: str, box: Box) -> Row:
            found = quality.quality_of(slide.read(box, quality.MICRONS_PER_PIXEL), contrast)
            return {"tissue": tissue, "rejected": found.fault(cohort.rois)} | box._asdict() | found._asdict()

        rois = [judged(tissue, _on_pixels(slide, box)) | {"is_given": True} for tissue, box in areas.given]
        rois += _sampled(tissue_map, areas, cohort.rois, int(digest, 16), judged)
        width, height = slide.size
        return {
            "slide": {
                "format": slide.vendor,
                "size_x": int(width),
                "size_y": int(height),
                "microns_per_pixel": float(slide.microns_per_pixel.mean()),
                "width_um": slide.whole.width_um,
                "height_um": slide.whole.height_um,
            },
            "areas": [
                {
                    "tissue": tissue,
                    "area_mm2": area.area / 1e6,
                    "outline": shapely.to_wkt(area.simplify(1), 1),
                }
                for tissue, area in areas.of_tissue.items()
            ],
            "rois": [roi | {"roi": number} for number, roi in enumerate(rois, start=1)],
            "unused": sorted(set(areas.unused)),
        }


def _sampled(
    tissue_map: TissueMap, areas: Areas, limits: Rois, slide_seed: int, judged: Callable[[str, Box], Row]
) -> Iterator[Row]:
    """Each tissue has its own stream of chance, so more ROIs of one leave the earlier ones where they were."""
    side = limits.side_um
    for tissue, area in areas.of_tissue.items():
        if any(tissue == given for given, _ in areas.given):
            continue
        random = np.random.default_rng([limits.seed, slide_seed, *tissue.encode()])
        corners = tissue_map.places(area, side, random, limits.min_tissue)
        missing = limits.wanted_of(tissue)
        for _ in range(TRIES_PER_ROI * missing):
            if not (missing and len(corners)):
                break
            x, y = corners[0].tolist()
            yield (roi := judged(tissue, Box(x, y, side, side)) | {"is_given": False})
            missing -= not roi["rejected"]
            # ROIs never overlap, but half of a rejected one may be sound.
            corners = apart_from(corners, corners[0], side / 2 if roi["rejected"] else side)


def _on_pixels(slide: Slide, box: Box) -> Box:
    pixels = np.round(np.reshape(box.corners, (2, 2)) / slide.microns_per_pixel)
    size = np.maximum(pixels[1] - pixels[0], 1)
    return Box(*(np.array([pixels[0], size]) * slide.microns_per_pixel).ravel().tolist())
