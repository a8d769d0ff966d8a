"""Stored masks as files that people look at: thumbnails, and copies to correct."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from html import escape
from operator import call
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
from hccdata.store.files import atomically
from hccdata.store.query import Queries

_MASKS = """
select masks.patient_id, image_id, lesion, reader, volume_ml, blob, modality, phase, files, part, layout,
    images.digest as image_digest
from masks join images using (cohort, patient_id, image_id)
where cohort = ? order by patient_id, date, phase, image_id, lesion, reader
"""
_PAGE = """<!doctype html>
<meta charset="utf-8"><title>Masks of {cohort}</title>
<style>body {{font: 14px sans-serif}} figure {{display: inline-block; width: 512px; margin: 6px}}</style>
<h1>Masks of {cohort}</h1>
{figures}
"""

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
    rows = [row for row in _masks(context, cohort) if not patients or row["patient_id"] in patients]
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
            sitk.WriteImage(_unchanged_source(context, row).read().to_image(), scan)
        write_mask(mask, f"lesion {key.lesion}", drawn)
        paths |= dict.fromkeys([scan, drawn])
    return list(paths)


def draw_thumbnails(context: Context, cohort: str) -> Path:
    """Draws those that are missing, removes those that are out of date, and returns the page."""
    rows, folder = _masks(context, cohort), context.workspace.root / "reports" / "thumbnails" / cohort
    names = [f"{short_id(row['image_digest'], row['blob'])}.png" for row in rows]
    missing = {name: row for name, row in zip(names, rows, strict=True) if not (folder / name).exists()}
    problems = dict(_draw(context, missing, folder))
    for outdated in set(folder.glob("*.png")) - {folder / name for name in names}:
        outdated.unlink()
    figures = [
        f'<figure><img src="{name}" loading="lazy" width="512" height="256" alt="{escape(problems.get(name, ""))}">'
        f"<figcaption>{escape(_caption(row))}</figcaption></figure>"
        for name, row in zip(names, rows, strict=True)
    ]
    with atomically(folder / "index.html") as scratch:
        scratch.write_text(_PAGE.format(cohort=escape(cohort), figures="\n".join(figures)), "utf-8")
    return folder / "index.html"


def _masks(context: Context, cohort: str) -> list[Row]:
    context.workspace.cohort(cohort)
    if rows := Queries(context.store).frame(_MASKS, [cohort]).to_dicts():
        return rows
    raise DefinitionError(f'Cohort "{cohort}" has no mask yet. List some, then: hccdata run {cohort}')


def _unchanged_source(context: Context, row: Row) -> ImageSource:
    source = source_of(context, row)
    if not is_unchanged(row, context.store.sources.of(row["files"])):
        raise DataError(f"{source.path}: {CHANGED}")
    return source


def _holds(path: Path, mask: Mask) -> bool:
    from hccdata.ingest.masks.source import MaskSource

    return MaskSource(path, (path,)).read(mask.grid).on(mask.grid).to_bytes() == mask.to_bytes()


def _draw(context: Context, rows: dict[str, Row], folder: Path) -> Iterator[tuple[str, str]]:
    """Yields the name of each that cannot be drawn, with the reason."""
    work: dict[str, Callable[[], bytes]] = {}
    for name, row in rows.items():
        try:
            blob = context.store.blobs.get(row["blob"])
            work[name] = partial(_picture, _unchanged_source(context, row), blob, row["modality"] == "CT")
        except DataError as error:
            yield name, str(error)
    names = list(work)
    with closing(context):
        for done in context.executor.map(call, list(work.values()), "Drawing thumbnails") if work else ():
            if done.error:
                yield names[done.index], done.error
            else:
                with atomically(folder / names[done.index]) as scratch:
                    scratch.write_bytes(done.value)


def _picture(image: ImageSource, blob: bytes, is_ct: bool) -> bytes:
    return thumbnail(image.read(), Mask.from_bytes(blob), is_ct)


def _caption(row: Row) -> str:
    words = [row["patient_id"], row["modality"], row["phase"], f"lesion {row['lesion']}", row["reader"]]
    return ", ".join([*filter(None, words), f"{row['volume_ml']:.1f} mL"])
