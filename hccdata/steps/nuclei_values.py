"""Fills the store with ROIs' nuclei, and with what they add up to in each ROI."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hccdata.errors import DataError, about
from hccdata.features.nuclei.catalog import MICRONS_PER_PIXEL
from hccdata.features.nuclei.extractors import Nuclei
from hccdata.imaging.box import Box
from hccdata.steps.chosen_rois import Row, SlideSource, box_of, unchanged_files
from hccdata.steps.context import Context
from hccdata.steps.fan_out import Computed, Item, compute_missing
from hccdata.steps.nuclei_weights import weights_file
from hccdata.steps.recipe import Recipe
from hccdata.store.blobs import Blobs
from hccdata.store.item_numbers import ITEM

if TYPE_CHECKING:
    from hccdata.segmentation.nuclei.stains import Stains

OUTLINES_BLOB = "outlines_blob"
# That of a scan at 20x, so that scans at 20x and 40x are judged alike.
STAIN_MICRONS_PER_PIXEL = 0.5
NOT_LISTED = 'the feature set imports nuclei, but the manifest\'s column "nuclei" gives none for this slide.'


def compute_nuclei(context: Context, recipe: Recipe, rois: Mapping[str, Row], label: str) -> Computed:
    """`rois` are by fingerprint. A slide's stains are found first, since all its ROIs are measured by them."""
    extractor, values, blobs = recipe.extractor, context.store.values(recipe.version), context.store.blobs
    assert isinstance(extractor, Nuclei)
    known = values.fingerprints()
    files, failures = unchanged_files(context, {key: roi for key, roi in rois.items() if key not in known})
    by_slide: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in files:
        if extractor.is_imported and not rois[key]["nuclei_source"]:
            failures[key] = {"source": rois[key]["source"], "message": NOT_LISTED}
        else:
            by_slide[rois[key]["patient_id"], rois[key]["slide_id"]].append(key)
    groups, works, items = list(by_slide.values()), [], {}
    for keys in groups:
        slide = rois[keys[0]]
        nuclei = context.workspace.root / slide["nuclei_source"] if extractor.is_imported else None
        boxes = [box_of(rois[key]) for key in keys]
        works.append(partial(_survey, SlideSource.of(context, slide), boxes, nuclei, blobs))
    weights = weights_file(context, recipe.definition, extractor) if works else None
    if works:
        list(context.executor.map(call, [extractor.prepare], f"{label} (preparing)"))
    for done in context.executor.map(call, works, f"{label} (stains)") if works else ():
        for index, key in enumerate(groups[done.index]):
            roi = rois[key]
            if done.error:
                source = context.workspace.portable(done.source or roi["source"])
                failures[key] = {"source": source, "message": done.error}
                continue
            stains, outlines = done.value
            work = partial(
                _measure,
                extractor,
                SlideSource.of(context, roi),
                box_of(roi),
                stains,
                weights,
                outlines[index],
                blobs,
            )
            imported = {roi["nuclei_source"]: roi["nuclei_digest"]} if extractor.is_imported else {}
            items[key] = Item(work, files[key] | imported | dict(recipe.weights))
    computed = compute_missing(context, values, items, _stacked, label)
    computed.failures |= failures
    return computed


def summary_of(nuclei: pl.DataFrame, area_mm2: float) -> Mapping[str, Any]:
    from hccdata.features.nuclei.roi import summarise

    return summarise(nuclei, area_mm2)


def _survey(
    source: SlideSource, boxes: Sequence[Box], nuclei: Path | None, blobs: Blobs
) -> tuple[Stains, Sequence[str | None]]:
    """The slide's stains, and for each box the blob of any nuclei that are imported."""
    import numpy as np

    from hccdata.imaging.label_runs import packed
    from hccdata.ingest.slides.nuclei_files import nuclei_in
    from hccdata.ingest.slides.sampling import TissueMap
    from hccdata.segmentation.nuclei.labels import instances, whole_nuclei
    from hccdata.segmentation.nuclei.stains import Stains

    with source.open() as slide:
        stains = Stains.estimate(np.array(TissueMap(slide).patches(STAIN_MICRONS_PER_PIXEL)))
    if nuclei is None:
        return stains, [None] * len(boxes)
    with about(nuclei):
        found = nuclei_in(nuclei, slide.size, boxes, slide.microns_per_pixel.tolist(), MICRONS_PER_PIXEL)
        return stains, [blobs.put(packed(whole_nuclei(instances(labels)))) for labels in found]


def _measure(
    extractor: Nuclei,
    source: SlideSource,
    box: Box,
    stains: Stains,
    weights: Path | None,
    imported: str | None,
    blobs: Blobs,
) -> pl.DataFrame:
    from hccdata.features.nuclei.measurements import measure
    from hccdata.imaging.label_runs import packed, unpacked
    from hccdata.segmentation.nuclei.labels import whole_nuclei

    rgb = source.read(box, MICRONS_PER_PIXEL)
    labels = (
        unpacked(blobs.get(imported)) if imported else whole_nuclei(extractor.segment(rgb, stains, weights))
    )
    nuclei = measure(rgb, labels, stains)
    if nuclei.is_empty():
        advice = "Check that the file of nuclei covers it." if imported else "See `hccdata thumbnails`."
        raise DataError(f"the ROI at {box.x_um:.0f}, {box.y_um:.0f} µm has no whole nucleus. {advice}")
    blob = pl.lit(imported or blobs.put(packed(labels))).alias(OUTLINES_BLOB)
    return nuclei.with_columns(pl.col("x_um") + box.x_um, pl.col("y_um") + box.y_um, blob)


def _stacked(results: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Gaps are null: SQL's aggregates skip a null, where a NaN would spoil them."""
    numbers = pl.col(pl.Float32)
    return pl.concat(
        nuclei.with_columns(pl.lit(number, pl.Int32).alias(ITEM), fingerprint=pl.lit(fingerprint))
        for number, (fingerprint, nuclei) in enumerate(results.items())
    ).with_columns(pl.when(numbers.is_finite()).then(numbers))
