"""Drafts a manifest for loose volumes, by pairing each mask with its image."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hccdata.errors import DataError, some_of
from hccdata.imaging.grid import Reorientation
from hccdata.ingest.dicom.series import DicomVolume
from hccdata.ingest.drafting.names import Named, patient_in, read_names
from hccdata.ingest.id_map import loose_spelling
from hccdata.ingest.volumes import read_geometry, read_volume

MASKS_SAMPLED = 5
SMALLEST_LIVER_ML = 500


@dataclass
class DraftManifest:
    rows: list[dict[str, Any]] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _File:
    named: Named
    volume: DicomVolume | None = None

    @cached_property
    def place(self) -> tuple[int, ...] | None:
        """Its size and, to the millimetre, its corners: equal for a mask and the scan that it was drawn on."""
        with suppress(DataError):
            grid, _ = self.volume.source.geometry() if self.volume else read_geometry(self.named.path)
            grid = Reorientation.to_lps(grid).of_grid(grid)
            # Scanners like whole and half millimetres, which must not lie on the edge of rounding.
            corners = np.floor(grid.to_points(grid.corners()[[0, -1]]) + 0.37)
            return (*grid.size, *corners.astype(int).ravel().tolist())
        return None


def draft_manifest(paths: Sequence[Path], series: Sequence[DicomVolume], root: Path) -> DraftManifest:
    """A DICOM series gets a row only where one of the masks belongs to it."""
    files, draft = [_File(named) for named in read_names(paths, root)], DraftManifest()
    masks: dict[_File, list[Named]] = {file: [] for file in files if file.named.role == "image"}
    images = [*masks, *(_File(_as_named(volume, root), volume) for volume in series)]
    by_patient = _indexed(images, _patient_ids)
    by_place = cache(lambda: _indexed(images, lambda image: {image.place} - {None}))
    for mask in (file for file in files if file.named.role != "image"):
        paired = _images_of(mask, by_patient[loose_spelling(mask.named.patient_id)])
        if not paired and (paired := _sole_image(mask, by_place()[mask.place])):
            draft.doubts.append(f"{mask.named.path.relative_to(root)} is paired by its grid, not its name.")
        for image in paired:
            masks.setdefault(image, []).append(mask.named)
        if len(paired) != 1:
            outcome = (
                f"is listed with {len(paired)} images that share its grid" if paired else "fits no one image"
            )
            draft.doubts.append(f"{mask.named.path.relative_to(root)} {outcome}.")
    for image, its_masks in masks.items():
        draft.rows += _rows(image.named, its_masks, image.volume)
        if len(livers := [one.path.relative_to(root) for one in its_masks if one.role == "liver"]) > 1:
            draft.doubts.append(f'{some_of(livers)} are livers of one scan. List one under "liver_mask".')
    if unknown := [file.named.path.relative_to(root) for file in masks if not file.named.modality]:
        draft.doubts.append(
            f'Nothing tells the modality of {some_of(unknown)}. Give it in a column "modality": presets choose by it.'
        )
    _add_labels(draft)
    return draft


def _as_named(volume: DicomVolume, root: Path) -> Named:
    folder = str(volume.source.path.relative_to(root))
    return Named(
        volume.source.path, patient_in(folder), "image", frozenset(), volume.modality, None, None, None
    )


def _patient_ids(image: _File) -> set[str]:
    return {
        loose_spelling(one)
        for one in (image.named.patient_id, image.volume and image.volume.patient_id)
        if one
    }


def _indexed(images: list[_File], keys_of: Callable[[_File], Iterable[object]]) -> dict[object, list[_File]]:
    index = defaultdict(list)
    for image in images:
        for key in keys_of(image):
            index[key].append(image)
    return index


def _images_of(mask: _File, candidates: list[_File]) -> list[_File]:
    """Among its patient's images: by name where that settles it, else by grid."""
    likeness = {
        image: len(image.named.words & mask.named.words)
        for image in candidates
        if _agree(mask.named.phase, image.named.phase) and _agree(mask.named.modality, image.named.modality)
    }
    most = max(likeness.values(), default=0)
    likest = [image for image, shared in likeness.items() if shared == most]
    return (
        likest if len(likest) < 2 else [image for image in likest if mask.place and image.place == mask.place]
    )


def _sole_image(mask: _File, on_its_grid: list[_File]) -> list[_File]:
    """Where scans share a grid, im12 still belongs to lb12."""
    numbered = [image for image in on_its_grid if _numbers(image) == _numbers(mask)]
    return next((images for images in (on_its_grid, numbered) if len(images) == 1), [])


def _numbers(file: _File) -> list[str]:
    return re.findall(r"\d+", str(file.named.path))


def _agree(first: str | None, second: str | None) -> bool:
    return first == second or None in (first, second)


def _rows(image: Named, masks: list[Named], volume: DicomVolume | None) -> list[dict[str, Any]]:
    scan: dict[str, Any] = {
        "patient_id": (volume and volume.patient_id) or image.patient_id,
        "image": image.path,
        "modality": image.modality,
        "phase": image.phase,
        "date": image.date,
    }
    if volume:
        scan |= {"series": volume.acquisition["series_uid"], "part": volume.source.part}
    if len(livers := [mask.path for mask in masks if mask.role == "liver"]) == 1:
        scan["liver_mask"] = livers[0]
    lesions = [mask for mask in masks if mask.role == "lesion"]
    counts = Counter((mask.lesion, mask.reader) for mask in lesions)
    return [
        scan
        | {
            "mask": mask.path,
            "lesion": mask.lesion if counts[mask.lesion, mask.reader] == 1 else str(number),
            "reader": mask.reader,
        }
        for number, mask in enumerate(lesions, start=1)
    ] or [scan]


def _add_labels(draft: DraftManifest) -> None:
    """Only the convention of the public liver sets is recognised: a liver of 1 around lesions of 2."""
    drawn = [row for row in draft.rows if row.get("mask")]
    volumes_ml: dict[float, float] = defaultdict(float)
    has_several = False
    for row in drawn[:: max(len(drawn) // MASKS_SAMPLED, 1)]:
        with suppress(DataError):
            label_map = read_volume(row["mask"])
            labels, counts = np.unique(label_map.array[label_map.array > 0], return_counts=True)
            has_several |= len(labels) > 1
            for label, count in zip(labels.tolist(), counts * label_map.grid.voxel_mm3 / 1000, strict=True):
                volumes_ml[label] = max(volumes_ml[label], count)
    if not has_several:
        return
    if set(volumes_ml) == {1, 2} and volumes_ml[1] > max(SMALLEST_LIVER_ML, volumes_ml[2]):
        draft.doubts.append("Label 1 is as large as a liver, so label 2 is taken as the lesion. Check that.")
        for row in drawn:
            row |= {"label": 2, "liver_mask": row["mask"], "liver_label": 1}
    else:
        labels_found = some_of(f"{label:g}" for label in sorted(volumes_ml))
        draft.doubts.append(
            f'Masks have several labels ({labels_found}). Give the lesion\'s in the "label" column.'
        )
        for row in drawn:
            row["label"] = ""
