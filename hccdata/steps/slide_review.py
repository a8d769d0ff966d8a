"""Stored ROIs and nuclei as things that people look at: thumbnails and overlays."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from hccdata.digests import short_id
from hccdata.errors import DataError
from hccdata.features.nuclei.catalog import MICRONS_PER_PIXEL
from hccdata.imaging.label_runs import unpacked
from hccdata.steps.chosen_rois import Row, SlideSource, box_of, unchanged_files
from hccdata.steps.context import Context
from hccdata.steps.nuclei_values import OUTLINES_BLOB
from hccdata.steps.roi_features import OUTLINES
from hccdata.steps.slides import Slides
from hccdata.steps.thumbnail_page import Thumbnail
from hccdata.store.blobs import Blobs
from hccdata.store.schema import Snapshot
from hccdata.store.tables.slides import ROIS, SLIDE_AREAS, SLIDES

_SLIDE = ("patient_id", "slide_id")


def slide_thumbnails(context: Context, cohort: str) -> Iterator[Thumbnail]:
    """Each slide with its ROIs, followed by the nuclei of its first ROI of each tissue once they are measured."""
    found = outlines_by_name(context, cohort)
    for slide in slides_of(context, cohort):
        words = [
            slide["patient_id"],
            Path(slide["source"]).name,
            f"{slide['microns_per_pixel']:.3g} µm per pixel",
        ]
        content = [slide["digest"], slide["areas"], slide["rois"]]
        yield Thumbnail(f"{short_id(content)}.jpg", ", ".join(words), partial(_slide_work, context, slide))
        for name, outlines in found.items():
            own = outlines.get((slide["patient_id"], slide["slide_id"]), [])
            for roi in {roi["tissue"]: roi for roi in reversed(own)}.values():
                file = f"{short_id(roi['digest'], roi[OUTLINES_BLOB])}.jpg"
                caption = f"{roi['patient_id']}, {roi['tissue']} ROI {roi['roi']}: {roi['nuclei']:,} nuclei ({name})"
                yield Thumbnail(file, caption, partial(_overlay_work, context, roi))


def overlays(context: Context, snapshot: Snapshot, count: int) -> list[tuple[str, bytes]]:
    """JPEGs of ROIs from all through a feature set of nuclei, with captions that name no patient.

    A slide that has gone or changed is passed over.
    """
    rois, drawn = context.store.read(snapshot, OUTLINES).sort("tissue", *_SLIDE, "roi"), []
    for index in np.unique(np.linspace(0, rois.height - 1, min(count, rois.height)).astype(int)).tolist():
        with suppress(DataError):
            roi = rois.row(index, named=True)
            caption = f"A {roi['tissue'].replace('_', '-')} ROI with {roi['nuclei']:,} nuclei outlined, and its centre enlarged."
            drawn.append((caption, _overlay_work(context, roi)()))
    return drawn


def slides_of(context: Context, cohort: str) -> list[Row]:
    """The rows of `slides`, each with its `rois` and `areas`."""
    if (snapshot := context.current(Slides(), cohort)) is None:
        return []
    slides, rois, areas = (context.store.read(snapshot, table.name) for table in (SLIDES, ROIS, SLIDE_AREAS))
    of_slide = {"rois": rois.rows_by_key(_SLIDE, named=True), "areas": areas.rows_by_key(_SLIDE, named=True)}
    return [
        slide | {name: rows[slide["patient_id"], slide["slide_id"]] for name, rows in of_slide.items()}
        for slide in slides.iter_rows(named=True)
    ]


def outlines_by_name(
    context: Context, cohort: str, every_name: bool = False
) -> dict[str, dict[tuple[str, str], list[Row]]]:
    """By feature set and slide. Without `every_name`, a set is left out whose nuclei a larger one has too."""
    snapshots = context.store.catalog.rows(Snapshot, cohort=cohort, replaced_at=None)
    tables = {one.name: context.store.read(one, OUTLINES) for one in snapshots if OUTLINES in one.tables}
    kept: dict[str, pl.DataFrame] = {}
    for name, table in sorted(tables.items(), key=lambda one: (-one[1].height, one[0])):
        if every_name or not any(
            set(table[OUTLINES_BLOB]) <= set(one[OUTLINES_BLOB]) for one in kept.values()
        ):
            kept[name] = table
    return {name: table.rows_by_key(_SLIDE, named=True, include_key=True) for name, table in kept.items()}


def _unchanged_source(context: Context, row: Row) -> SlideSource:
    for failure in unchanged_files(context, {"": row})[1].values():
        raise DataError(f"{failure['source']}: {failure['message']}")
    return SlideSource.of(context, row)


def _slide_work(context: Context, slide: Row) -> partial[bytes]:
    return partial(_slide_picture, _unchanged_source(context, slide), slide)


def _overlay_work(context: Context, roi: Row) -> partial[bytes]:
    return partial(_overlay, _unchanged_source(context, roi), roi, context.store.blobs)


def _slide_picture(source: SlideSource, row: Row) -> bytes:
    from hccdata.imaging.slide_thumbnail import LONGEST_SIDE, slide_thumbnail

    with source.open() as slide:
        microns = max(slide.whole) / LONGEST_SIDE
        areas = {area["tissue"]: area["outline"] for area in row["areas"]}
        return slide_thumbnail(slide.read(slide.whole, microns), microns, areas, row["rois"])


def _overlay(source: SlideSource, roi: Row, blobs: Blobs) -> bytes:
    from hccdata.segmentation.nuclei.overlay import overlay

    return overlay(source.read(box_of(roi), MICRONS_PER_PIXEL), unpacked(blobs.get(roi[OUTLINES_BLOB])))
