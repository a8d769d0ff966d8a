"""Writes slides' ROIs and nuclei as GeoJSON that QuPath opens in place."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from hccdata.errors import DataError, DefinitionError, some_of, suggestion
from hccdata.imaging.label_runs import unpacked
from hccdata.ingest.corrections import image_stem
from hccdata.parallel.executor import map_all
from hccdata.steps.chosen_rois import Row, box_of
from hccdata.steps.context import Context
from hccdata.steps.nuclei_values import OUTLINES_BLOB
from hccdata.steps.slide_review import outlines_by_name, slides_of
from hccdata.store.blobs import Blobs
from hccdata.store.files import atomically

_CLASSES = {"tumor": "Tumor", "non_tumor": "Non-tumor", "unknown": "Region*"}


def export_geojson(
    context: Context, cohort: str, patients: Sequence[str], feature_set: str | None, folder: Path
) -> list[Path]:
    """A file for each slide. One that is there already is never replaced: it may hold corrections."""
    slides = [one for one in slides_of(context, cohort) if not patients or one["patient_id"] in patients]
    if not slides or set(patients) - {slide["patient_id"] for slide in slides}:
        whose = (
            f" of {some_of(sorted(set(patients) - {one['patient_id'] for one in slides}))}"
            if patients
            else ""
        )
        raise DefinitionError(f'Cohort "{cohort}" has no slide{whose}. Run it, and see the view `slides`.')
    found = outlines_by_name(context, cohort, every_name=True)
    if feature_set and feature_set not in found:
        raise DefinitionError(
            f'"{feature_set}" is no feature set with nuclei of "{cohort}". {suggestion(feature_set, found)}'
        )
    if not feature_set and len(distinct := outlines_by_name(context, cohort)) > 1:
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
