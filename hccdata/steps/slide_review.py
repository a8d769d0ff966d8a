"""Stored ROIs and nuclei as things that people look at: thumbnails, overlays, and GeoJSON for QuPath."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError, some_of, suggestion
from hccdata.features.nuclei.catalog import MICRONS_PER_PIXEL
from hccdata.imaging.label_runs import unpacked
from hccdata.ingest.corrections import image_stem
from hccdata.parallel.executor import map_all
from hccdata.steps.chosen_rois import Row, SlideSource, box_of, unchanged_files
from hccdata.steps.context import Context
from hccdata.steps.nuclei_values import OUTLINES_BLOB
from hccdata.steps.roi_features import OUTLINES
from hccdata.steps.slides import Slides
from hccdata.steps.thumbnail_page import Thumbnail
from hccdata.store.blobs import Blobs
from hccdata.store.files import atomically
from hccdata.store.schema import Snapshot
from hccdata.store.tables.slides import ROIS, SLIDE_AREAS, SLIDES

_SLIDE = ("patient_id", "slide_id")
_CLASSES = {"tumor": "Tumor", "non_tumor": "Non-tumor", "unknown": "Region*"}


def slide_thumbnails(context: Context, cohort: str) -> Iterator[Thumbnail]:
    """Each slide with its ROIs, followed by the nuclei of its first ROI of each tissue once they are measured."""
    found = _outlines_by_name(context, cohort)
    for slide in _slides(context, cohort):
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


def export_geojson(
    context: Context, cohort: str, patients: Sequence[str], feature_set: str | None, folder: Path
) -> list[Path]:
    """A file for each slide. One that is there already is never replaced: it may hold corrections."""
    slides = [one for one in _slides(context, cohort) if not patients or one["patient_id"] in patients]
    if not slides or set(patients) - {slide["patient_id"] for slide in slides}:
        whose = (
            f" of {some_of(sorted(set(patients) - {one['patient_id'] for one in slides}))}"
            if patients
            else ""
        )
        raise DefinitionError(f'Cohort "{cohort}" has no slide{whose}. Run it, and see the view `slides`.')
    found = _outlines_by_name(context, cohort, every_name=True)
    if feature_set and feature_set not in found:
        raise DefinitionError(
            f'"{feature_set}" is no feature set with nuclei of "{cohort}". {suggestion(feature_set, found)}'
        )
    if not feature_set and len(distinct := _outlines_by_name(context, cohort)) > 1:
        raise DefinitionError(f"{some_of(distinct)} have different nuclei. Choose one with --features.")
    outlines = found[feature_set] if feature_set else next(iter(found.values()), {})
    jobs = [
        (
            folder
            / f"{image_stem(slide['patient_id'], Path(slide['source']).stem, slide['slide_id'])}.geojson",
            slide,
            outlines.get((slide["patient_id"], slide["slide_id"]), []),
        )
        for slide in slides
    ]
    with closing(context):
        return map_all(context.executor, partial(_export, context.store.blobs), jobs, "Exporting")


def _slides(context: Context, cohort: str) -> list[Row]:
    """The rows of `slides`, each with its `rois` and `areas`."""
    if (snapshot := context.current(Slides(), cohort)) is None:
        return []
    slides, rois, areas = (context.store.read(snapshot, table.name) for table in (SLIDES, ROIS, SLIDE_AREAS))
    of_slide = {"rois": rois.rows_by_key(_SLIDE, named=True), "areas": areas.rows_by_key(_SLIDE, named=True)}
    return [
        slide | {name: rows[slide["patient_id"], slide["slide_id"]] for name, rows in of_slide.items()}
        for slide in slides.iter_rows(named=True)
    ]


def _outlines_by_name(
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


def _export(blobs: Blobs, job: tuple[Path, Row, list[Row]]) -> Path:
    path, slide, outlines = job
    features = ",\n".join(json.dumps(one, separators=(",", ":")) for one in _features(slide, outlines, blobs))
    content = f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'.encode()
    if path.exists() and path.read_bytes() != content:
        raise DataError(f"{path} differs from what is stored, and may be a correction. Move or remove it.")
    with atomically(path) as scratch:
        scratch.write_bytes(content)
    return path


def _features(slide: Row, outlines: Sequence[Row], blobs: Blobs) -> Iterator[Row]:
    """In the slide's pixels, from the corner of its scanned area, as QuPath counts."""
    from hccdata.imaging.tracing import traced

    pixels_per_micron = np.divide((slide["size_x"], slide["size_y"]), (slide["width_um"], slide["height_um"]))

    def feature(ring_um: np.ndarray, **properties: object) -> Row:
        geometry = {"type": "Polygon", "coordinates": [(ring_um * pixels_per_micron).round(2).tolist()]}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    for roi in slide["rois"]:
        left, top, right, bottom = box_of(roi).corners
        if not roi["rejected"]:
            yield feature(
                np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]),
                objectType="annotation",
                name=f"ROI {roi['roi']}",
                classification={"name": _CLASSES[roi["tissue"]]},
            )
    for roi in outlines:
        box, labels = box_of(roi), unpacked(blobs.get(roi[OUTLINES_BLOB]))
        microns_per_pixel = np.divide(box[2:], labels.shape[::-1])
        for nucleus, ring in enumerate(traced(labels), start=1):
            keys = {"roi": roi["roi"], "nucleus": nucleus}
            yield feature(box[:2] + ring * microns_per_pixel, objectType="detection", measurements=keys)
