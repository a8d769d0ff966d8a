"""Drafts a manifest for loose slides, pairing each with the annotations and nuclei that bear its name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hccdata.errors import DataError, some_of
from hccdata.ingest.drafting.names import patient_in
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.tissue_names import meaning_of
from hccdata.parallel.executor import Executor
from hccdata.workspace.slides import AnnotationNames

SLIDE_ENDINGS = (".svs", ".ndpi", ".scn", ".mrxs", ".bif", ".vms", ".vmu", ".svslide", ".czi")
PICTURE_ENDINGS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
ANNOTATION_ENDINGS = (".geojson", ".json", ".xml", ".ndpa")
LEAST_STAINED = 0.05
_NUCLEI = "nucle|cell|detection|label|mask|stardist|instanseg"
_TISSUE = r"(?<![a-z])((non|peri|para)[\W_]?)?(tumou?r|normal|benign)(?![a-z])"
_DESCRIBING = r"(?<![^\W_])(h[&_-]?e|wsis?|slides?\d*|block\w?\d*|tiles?\d*|x\d0|\d0x)(?![^\W_])"


@dataclass
class DraftSlides:
    rows: list[dict[str, Any]] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)


def draft_slides(
    files: Sequence[str], dicom_slides: Sequence[str], root: Path, executor: Executor
) -> DraftSlides:
    """Only the part of each path below `root` counts. `dicom_slides` are those of the files that DICOM calls so."""
    paths, folders, draft = list(map(Path, files)), SlideFiles(), DraftSlides()
    whole = {path for path in paths if path.suffix.lower() in SLIDE_ENDINGS} | set(map(Path, dicom_slides))
    parts = {own[0]: own for own in map(folders.of, whole)}
    taken = {file for own in parts.values() for file in own}
    pictures = [path for path in paths if path.suffix.lower() in PICTURE_ENDINGS and path not in taken]
    masks = [path for path in pictures if re.search("label|mask", str(path.relative_to(root)), re.I)]
    candidates = sorted({*parts, *pictures} - set(masks))
    has_size = {}
    for done in executor.map(_has_pixel_size, candidates, "Looking at slides") if candidates else ():
        if done.error is None:
            has_size[candidates[done.index]] = done.value
        elif candidates[done.index] in parts:
            draft.doubts.append(f"{candidates[done.index].relative_to(root)}: {done.error}")
    attached = _paired(
        [*masks, *(one for one in paths if one.suffix.lower() in ANNOTATION_ENDINGS)], list(has_size)
    )
    for slide in sorted(has_size):
        draft.used |= set(map(str, [*parts.get(slide, [slide]), *attached[slide]]))
        draft.rows += _rows(slide, attached[slide], root)
    if unsized := sorted(slide.name for slide, is_known in has_size.items() if not is_known):
        draft.doubts.append(
            f'No credible pixel size is recorded in {some_of(unsized)}. Fill in "microns_per_pixel".'
        )
        draft.rows = [row | {"microns_per_pixel": ""} for row in draft.rows]
    if unknown := [row["slide"].name for row in draft.rows if not (row["annotations"] or row["tissue"])]:
        draft.doubts.append(
            f'Nothing tells the tissue of {some_of(unknown)}. Fill in "tissue": tumor or non_tumor.'
        )
        draft.rows = [row | {"tissue": row["tissue"] or ""} for row in draft.rows]
    return draft


def _has_pixel_size(path: Path) -> bool:
    """Fails for a picture that shows no stained tissue, such as the preview of a scan."""
    from hccdata.ingest.slides.quality import is_tissue
    from hccdata.ingest.slides.slide import NoPixelSize, open_slide

    with open_slide(path, microns_per_pixel=1) as slide:
        if (
            slide.vendor == "picture"
            and is_tissue(slide.read(slide.whole, max(slide.whole) / 64)).mean() < LEAST_STAINED
        ):
            raise DataError("it shows no stained tissue.")
    try:
        with open_slide(path):
            return True
    except NoPixelSize:
        return False


def _paired(files: Sequence[Path], slides: Sequence[Path]) -> dict[Path, list[Path]]:
    """A file belongs to the slide whose name is the longest start of its own; of namesakes, to the nearest."""
    by_name, paired = defaultdict(list), defaultdict(list)
    for slide in slides:
        by_name[slide.stem.casefold()].append(slide)
    for file in files:
        name = file.name.casefold()
        starts = [name[: mark.start()] for mark in re.finditer(r"[\W_]", name)]
        namesakes = next((by_name[start] for start in reversed(starts) if start in by_name), [])
        nearness = [len(set(slide.parents) & set(file.parents)) for slide in namesakes]
        if nearness and nearness.count(max(nearness)) == 1:
            paired[namesakes[nearness.index(max(nearness))]].append(file)
    return paired


def _rows(slide: Path, attached: Sequence[Path], root: Path) -> list[dict[str, Any]]:
    text = str(slide.relative_to(root).with_suffix(""))
    barcode, tissue = re.search(r"TCGA-\w\w-\w{4}", text), re.search(_TISSUE, text, re.I)
    nuclei = [
        file
        for file in attached
        if file.suffix.lower() in PICTURE_ENDINGS
        or (file.suffix.lower().endswith("json") and re.search(_NUCLEI, file.stem[len(slide.stem) :], re.I))
    ]
    drawn: list[Path | None] = [file for file in attached if file not in nuclei]
    return [
        {
            "patient_id": barcode[0]
            if barcode
            else patient_in(re.sub(f"{_TISSUE}|{_DESCRIBING}", "/", text, flags=re.I)),
            "slide": slide,
            "annotations": annotations,
            "tissue": tissue and meaning_of([tissue[0]], AnnotationNames()),
            "nuclei": nuclei[0] if len(nuclei) == 1 else None,
        }
        for annotations in drawn or [None]
    ]
