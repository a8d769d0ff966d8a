"""Segments the scans that no cohort has had segmented with the same weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from hccdata.digests import digest_of
from hccdata.ingest.inspection import described
from hccdata.segmentation.scans import ALGORITHM_VERSION
from hccdata.segmentation.unet.weights import Weights
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED, Item, compute_missing
from hccdata.steps.image_sources import is_unchanged, source_of
from hccdata.store.tables.images import MASKS
from hccdata.workspace.feature_set import Segmenting

if TYPE_CHECKING:
    from hccdata.imaging.volume import Volume
    from hccdata.segmentation.unet.inference import Predictor

# Results are kept like features.
SEGMENTED = f"segmented-{ALGORITHM_VERSION}"


class Segmented(NamedTuple):
    rows: pl.DataFrame
    """The columns of the images, for each lesion that was found. A scan without any has one row, with no `blob`."""
    failures: list[dict[str, Any]]
    computed: int


def segmented(context: Context, images: pl.DataFrame, settings: Segmenting, label: str) -> Segmented:
    keys = [
        digest_of(settings.weights, settings.smallest_lesion_ml, image) for image in images["image_digest"]
    ]
    images = images.with_columns(fingerprint=pl.Series(keys, dtype=pl.String))
    values, weights = context.store.values(SEGMENTED), context.store.blobs.path(settings.weights)
    missing = images.filter(~pl.col("fingerprint").is_in(list(values.fingerprints())))
    present = context.store.sources.of(file for files in missing["files"] for file in files)
    items, failed = {}, dict[str, dict[str, str | None]]()
    for row in missing.iter_rows(named=True):
        image = source_of(context, row)
        if is_unchanged(row, present):
            work = partial(_segment, image.read, weights, settings.smallest_lesion_ml)
            items[row["fingerprint"]] = Item(work, {file: str(present[file]) for file in row["files"]})
        else:
            failed[row["fingerprint"]] = {
                "source": context.workspace.portable(image.path),
                "message": CHANGED,
            }
    computed = compute_missing(context, values, items, partial(_stored, context), label)
    failed |= computed.failures
    failures = [
        {"patient_id": patient} | failed[key]
        for patient, key in images["patient_id", "fingerprint"].rows()
        if key in failed
    ]
    found = pl.concat([_stored(context, {}), values.read(images["fingerprint"])], how="diagonal")
    rows = images.join(found, "fingerprint", maintain_order="left_right")
    return Segmented(rows, failures, sum(key in computed.fresh for key in keys))


def _stored(context: Context, results: dict[str, list[dict[str, Any]]]) -> pl.DataFrame:
    put = context.store.blobs.put
    rows = [
        {name: put(cell) if isinstance(cell, bytes) else cell for name, cell in row.items()}
        for own in results.values()
        for row in own
    ]
    fingerprints = pl.Series("fingerprint", [key for key, own in results.items() for _ in own], pl.String)
    return MASKS.frame(rows).select(fingerprints, "voxels", "volume_ml", "diameter_mm", "blob", "liver_blob")


def _segment(read: Callable[[], Volume], weights: Path, smallest_lesion_ml: float) -> list[dict[str, Any]]:
    """Runs in a worker."""
    from hccdata.segmentation.scans.segmenting import segment

    predictor = _predictor(weights)
    liver, lesions = segment(read(), predictor.design, predictor.logits, smallest_lesion_ml)
    liver_blob = liver and liver.to_bytes()
    return [lesion | {"liver_blob": liver_blob} for lesion in list(map(described, lesions)) or [{}]]


@lru_cache(maxsize=1)
def _predictor(weights: Path) -> Predictor:
    from hccdata.segmentation.unet.inference import Predictor

    return Predictor(Weights(weights.read_bytes()))
