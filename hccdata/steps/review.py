"""Stored masks as files that people look at: thumbnails, and copies to correct."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hccdata.digests import short_id
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.imaging.mask import Mask
from hccdata.imaging.thumbnail import thumbnail
from hccdata.ingest.corrections import MaskKey, image_stem
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.masks.slicer import write_mask
from hccdata.steps.context import Context
from hccdata.steps.fan_out import CHANGED
from hccdata.steps.image_sources import is_unchanged, source_of
from hccdata.steps.slide_review import slide_thumbnails
from hccdata.steps.thumbnail_page import Thumbnail, write_page
from hccdata.store.query import Queries

_MASKS = """
select masks.patient_id, image_id, lesion, reader, volume_ml, blob, modality, phase, files, part, layout,
    images.digest as image_digest
from masks join images using (cohort, patient_id, image_id)
where cohort = ? order by patient_id, date, phase, image_id, lesion, reader
"""
_LEGEND = (
    "On slides, blue is tumour, green is other tissue and orange is unknown. A thin black ROI was rejected."
)

Row = dict[str, Any]


def export_masks(
    context: Context, cohort: str, patients: Sequence[str], ending: str, folder: Path
) -> list[Path]:
    """Writes each mask, and each scan once. A file that is there already is left alone: it may hold corrections."""
    import SimpleITK as sitk

    if sources := context.workspace.cohort(cohort).drawn_from:
        raise DefinitionError(
            f'The masks of "{cohort}" belong to {some_of(sources)}. Export and correct them there.'
        )
    if not (masks := _masks(context, cohort)):
        raise DefinitionError(f'Cohort "{cohort}" has no mask yet. List some, then: hccdata run {cohort}')
    rows = [row for row in masks if not patients or row["patient_id"] in patients]
    if unknown := set(patients) - {row["patient_id"] for row in rows}:
        raise DataError(f'Cohort "{cohort}" has no mask of {some_of(sorted(unknown))}. See the view `masks`.')
    folder.mkdir(parents=True, exist_ok=True)
    paths: dict[Path, None] = {}
    for row in rows:
        patient, phase, key = (
            row["patient_id"],
            row["phase"],
            MaskKey(row["image_id"], row["lesion"], row["reader"]),
        )
        scan = folder / f"{image_stem(patient, phase, key.image_id)}.nii.gz"
        drawn = folder / f"{key.file_stem(patient, phase)}{ending}"
        mask = Mask.from_bytes(context.store.blobs.get(row["blob"]))
        if drawn.exists() and not _holds(drawn, mask):
            raise DataError(
                f"{drawn} differs from the stored mask, and may be a correction. Move or remove it."
            )
        if not scan.exists():
            sitk.WriteImage(unchanged_source(context, row).read().to_image(), scan)
        write_mask(mask, f"lesion {key.lesion}", drawn)
        paths |= dict.fromkeys([scan, drawn])
    return list(paths)


def draw_thumbnails(context: Context, cohort: str) -> Path:
    """Returns the page."""
    of_masks = [
        Thumbnail(
            f"{short_id(row['image_digest'], row['blob'])}.png", caption_of(row), partial(_work, context, row)
        )
        for row in _masks(context, cohort)
    ]
    of_slides = list(slide_thumbnails(context, cohort))
    if not (of_masks or of_slides):
        raise DefinitionError(
            f'Cohort "{cohort}" has no mask or slide yet. List some, then: hccdata run {cohort}'
        )
    return write_page(context, cohort, of_masks + of_slides, _LEGEND if of_slides else "")


def _masks(context: Context, cohort: str) -> list[Row]:
    context.workspace.cohort(cohort)
    return Queries(context.store).frame(_MASKS, [cohort]).to_dicts()


def unchanged_source(context: Context, row: Row) -> ImageSource:
    source = source_of(context, row)
    if not is_unchanged(row, context.store.sources.of(row["files"])):
        raise DataError(f"{source.path}: {CHANGED}")
    return source


def _holds(path: Path, mask: Mask) -> bool:
    from hccdata.ingest.masks.source import MaskSource

    return MaskSource(path, (path,)).read(mask.grid).on(mask.grid).to_bytes() == mask.to_bytes()


def _work(context: Context, row: Row) -> Callable[[], bytes]:
    blob = context.store.blobs.get(row["blob"])
    return partial(_picture, unchanged_source(context, row), blob, row["modality"] == "CT")


def _picture(image: ImageSource, blob: bytes, is_ct: bool) -> bytes:
    return thumbnail(image.read(), Mask.from_bytes(blob), is_ct)


def caption_of(row: Row) -> str:
    words = [row["patient_id"], row["modality"], row["phase"], f"lesion {row['lesion']}", row["reader"]]
    return ", ".join([*filter(None, words), f"{row['volume_ml']:.1f} mL"])
