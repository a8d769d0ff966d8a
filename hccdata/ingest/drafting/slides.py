"""Drafts a manifest for loose slides, pairing each with the annotations and nuclei that bear its name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hccdata.errors import DataError, some_of
from hccdata.ingest.drafting.names import patient_in
from hccdata.ingest.slides.files import SLIDE_ENDINGS, SlideFiles
from hccdata.ingest.slides.tissue_names import meaning_of
from hccdata.parallel.executor import Executor
from hccdata.workspace.slides import AnnotationNames

PICTURE_ENDINGS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
ANNOTATION_ENDINGS = (".geojson", ".geojson.gz", ".geojson.zip", ".json", ".xml", ".ndpa")
LEAST_STAINED = 0.05
_NUCLEI = "nucle|cell|detection|label|mask|stardist|instanseg"
_TISSUE = (
    r"(?<![a-z])((non|not?|peri|para|adjacent)[\W_]?)?"
    r"(tumou?r(al|ous)?([\W_](adjacent|free))?|normal|benign)(?![a-z])"
)
# What follows a slide's name in that of a picture which the scanner saved beside it.
_PREVIEW = r"([\W_]+(thumb|macro|overview|preview|label|mask)\w*)?"
# NanoZoomer ends a name with the time of the scan.
_SCANNED_AT = r"[\W_]+20\d\d-\d\d-\d\d[ _]\d\d[._]\d\d[._]\d\d$"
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
    previews = {
        picture
        for slide, own in _paired(pictures, list(parts)).items()
        for picture in own
        if re.fullmatch(_PREVIEW, _stem(picture)[len(_stem(slide)) :], re.I)
    }
    pictures = [path for path in pictures if path not in previews]
    masks = [path for path in pictures if re.search("label|mask", str(path.relative_to(root)), re.I)]
    candidates = sorted({*parts, *pictures} - set(masks))
    has_size = {}
    for done in executor.map(_has_pixel_size, candidates, "Looking at slides") if candidates else ():
        if done.error is None:
            has_size[candidates[done.index]] = done.value
        elif candidates[done.index] in parts:
            draft.doubts.append(f"{candidates[done.index].relative_to(root)}: {done.error}")
    drawn = [one for one in paths if one.name.lower().endswith(ANNOTATION_ENDINGS)]
    attached = _paired([*masks, *drawn], list(has_size))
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
        by_name[_stem(slide).casefold()].append(slide)
    for file in files:
        name = file.name.casefold()
        starts = [name[: mark.start()] for mark in re.finditer(r"[\W_]", name)]
        namesakes = next((by_name[start] for start in reversed(starts) if start in by_name), [])
        nearness = [len(set(slide.parents) & set(file.parents)) for slide in namesakes]
        if nearness and nearness.count(max(nearness)) == 1:
            paired[namesakes[nearness.index(max(nearness))]].append(file)
    return paired


def _stem(path: Path) -> str:
    return re.sub(r"(?i)\.ome$", "", path.stem)


def _tissue_in(text: str) -> str | None:
    """What the file's name says, or else the nearest folder that says anything."""
    for part in reversed(text.split("/")):
        if said := {meaning_of([one[0]], AnnotationNames()) for one in re.finditer(_TISSUE, part, re.I)}:
            return said.pop() if len(said) == 1 else None
    return None


def _rows(slide: Path, attached: Sequence[Path], root: Path) -> list[dict[str, Any]]:
    text = re.sub(_SCANNED_AT, "", str(slide.relative_to(root).with_name(_stem(slide))))
    barcode = re.search(r"TCGA-\w\w-\w{4}", text)
    nuclei = [
        file
        for file in attached
        if file.suffix.lower() in PICTURE_ENDINGS
        or re.search(f"({_NUCLEI}).*json", file.name[len(_stem(slide)) :], re.I)
    ]
    drawn: list[Path | None] = [file for file in attached if file not in nuclei]
    return [
        {
            "patient_id": barcode[0]
            if barcode
            else patient_in(re.sub(f"{_TISSUE}|{_DESCRIBING}", "/", text, flags=re.I)),
            "slide": slide,
            "annotations": annotations,
            "tissue": _tissue_in(text),
            "nuclei": nuclei[0] if len(nuclei) == 1 else None,
        }
        for annotations in drawn or [None]
    ]
