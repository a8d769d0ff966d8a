"""Turns a slide's annotations and its manifest's `tissue` into areas to sample and ROIs to take."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import shapely
from shapely.affinity import scale

from hccdata.errors import DataError, about, some_of
from hccdata.imaging.box import Box
from hccdata.ingest.slides.annotations import read_annotations
from hccdata.ingest.slides.outlines import Annotation
from hccdata.ingest.slides.slide import Slide
from hccdata.ingest.slides.tissue_names import EXCLUDED, UNKNOWN, meaning_of
from hccdata.workspace.slides import LARGEST_ROI_MM2, SlideSources

# As multiples of an ROI's area: the rectangles that are taken for ROIs, and the pictures that are one.
SMALLEST_GIVEN, LARGEST_GIVEN, LARGEST_PICTURE = 0.25, 2, 4
_ADVICE = 'List the names under `annotation_names`, or give the tissue in the manifest\'s column "tissue".'


@dataclass
class Areas:
    """In microns."""

    of_tissue: dict[str, shapely.Geometry] = field(default_factory=dict)
    given: list[tuple[str, Box]] = field(default_factory=list)
    """The user's own ROIs, each with its tissue."""
    unused: list[str] = field(default_factory=list)
    """The names of annotations that stand for no tissue."""


def areas_of(slide: Slide, listed: Sequence[tuple[Path | None, str | None]], cohort: SlideSources) -> Areas:
    """`listed` has the annotations and the tissue of each of the slide's rows in the manifest."""
    stated = {tissue for _, tissue in listed}
    # Only a whole slide or an ROI can be of unknown tissue, and no drawn area.
    listed = [(file, None if tissue == UNKNOWN else tissue) for file, tissue in listed]
    whole, areas = shapely.box(*slide.whole.corners), Areas()
    drawn: dict[str | None, list[shapely.Geometry]] = defaultdict(list)
    rois: list[tuple[str | None, shapely.Geometry]] = []
    for file, tissue in listed:
        if file is None:
            is_one_roi = slide.whole.area_mm2 <= min(LARGEST_PICTURE * cohort.rois.area_mm2, LARGEST_ROI_MM2)
            return Areas({tissue or UNKNOWN: whole}, [(tissue or UNKNOWN, slide.whole)] * is_one_roi)
        annotations = _on_slide(file, slide)
        meanings = [meaning_of(one.names, cohort.annotation_names) for one in annotations]
        # Beside areas that are called tumour, one called "margin" is not more of it.
        otherwise = None if tissue in meanings else tissue
        for one, meaning in zip(annotations, meanings, strict=True):
            if meaning != EXCLUDED and _is_roi(one, cohort.rois.area_mm2):
                rois.append((meaning, one.shape))
            elif meaning or otherwise:
                drawn[meaning or otherwise].append(one.shape)
            else:
                areas.unused += one.names[:1] or ["without a name"]
        if tissue and set(meanings) <= {EXCLUDED}:
            drawn[tissue].append(whole)
    areas.of_tissue = _apart(drawn)
    for meaning, shape in rois:
        around = (tissue for tissue, area in areas.of_tissue.items() if area.contains(shape.centroid))
        if tissue := meaning or next(around, None) or (next(iter(stated)) if len(stated) == 1 else None):
            left, top, right, bottom = shape.bounds
            areas.given.append((tissue, Box(left, top, right - left, bottom - top)))
        else:
            areas.unused.append("rectangles outside every area")
    if not (areas.of_tissue or areas.given):
        found = f", only {some_of(dict.fromkeys(areas.unused))}" if areas.unused else ""
        with about(listed[0][0]):
            raise DataError(f"no area is named as tumour or non-tumour{found}. {_ADVICE}")
    return areas


def _on_slide(file: Path, slide: Slide) -> list[Annotation]:
    whole, annotations = shapely.box(*slide.whole.corners), read_annotations(file, slide)
    shapes = [scale(one.shape, *slide.microns_per_pixel, origin=(0, 0)) for one in annotations]
    within = shapely.intersection(shapes, whole) if shapes else []
    with about(file):
        if not shapes:
            raise DataError(
                "it holds no area, or only points, lines and cells. Draw the areas, and save them."
            )
        if 2 * shapely.area(within).sum() < shapely.area(shapes).sum():
            raise DataError("most of what it outlines lies outside the slide. Was it drawn on another one?")
    return [one._replace(shape=shape) for one, shape in zip(annotations, within, strict=True) if shape.area]


def _is_roi(annotation: Annotation, roi_mm2: float) -> bool:
    """An upright rectangle that is called an ROI, or is about as large as one."""
    shape, area_mm2 = annotation.shape, annotation.shape.area / 1e6
    if shape.area < 0.99 * shape.envelope.area or area_mm2 > LARGEST_ROI_MM2:
        return False
    is_called = any(re.search(r"(?<![a-z])roi(?![a-z])", name.lower()) for name in annotation.names)
    return is_called or SMALLEST_GIVEN <= area_mm2 / roi_mm2 <= LARGEST_GIVEN


def _apart(drawn: dict[str | None, list[shapely.Geometry]]) -> dict[str, shapely.Geometry]:
    """Where they overlap it is tumour, except for an island of other tissue within it."""
    tumor, excluded = shapely.union_all(drawn["tumor"]), shapely.union_all(drawn[EXCLUDED])
    shapely.prepare(tumor)
    tumor = tumor.difference(shapely.union_all([one for one in drawn["non_tumor"] if tumor.contains(one)]))
    areas = {"tumor": tumor, "non_tumor": shapely.union_all(drawn["non_tumor"]).difference(tumor)}
    return {tissue: left for tissue, area in areas.items() if (left := area.difference(excluded)).area}
