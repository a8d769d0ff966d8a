"""A cohort's slides with their files' digests, and the work of looking at each. No pixel is read."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hccdata.digests import digest_of, short_id
from hccdata.errors import DataError
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.manifest import ListedSlide, read_slide_manifests
from hccdata.steps.context import Context
from hccdata.steps.dicom_headers import UNREADABLE
from hccdata.steps.fan_out import Item
from hccdata.steps.image_sources import combined_digest
from hccdata.workspace.slides import SlideSources

Row = dict[str, Any]


@dataclass(frozen=True)
class SlideWork:
    listed: ListedSlide
    cells: Row
    """Those of its row in `slides` that need no pixels."""
    sources: Mapping[str, str]
    """The digest of the slide and of each file that comes with it."""
    fingerprint: str
    item: Item


def rules_of(cohort: SlideSources) -> Row:
    return cohort.model_dump(include={"rois", "annotation_names"})


def slides_listed(context: Context, cohort: str) -> tuple[list[SlideWork], list[Row]]:
    """The slides whose files can be read, and the failures of the others."""
    workspace, definition = context.workspace, context.workspace.cohort(cohort)
    portable, folders = workspace.portable, SlideFiles()
    files: dict[ListedSlide, list[Path]] = {}
    first_paths: dict[tuple[str, str], Path] = {}
    slides, failures = [], []

    def refuse(listed: ListedSlide, source: Path | str, message: str) -> None:
        failures.append({"patient_id": listed.patient_id, "source": portable(source), "message": message})

    for listed in read_slide_manifests(workspace, definition, ids_of(workspace, cohort, definition)):
        try:
            files[listed] = folders.of(listed.path)
        except DataError as error:
            refuse(listed, listed.path, str(error))
    digests = context.store.sources.of(
        portable(file) for listed, own in files.items() for file in (*own, *listed.attached)
    )
    rules = SlideSources(**rules_of(definition))
    for listed, own in files.items():
        read = {file: digests[file] or "" for file in map(portable, (*own, *listed.attached))}
        if unreadable := [file for file, digest in read.items() if not digest]:
            refuse(listed, unreadable[0], UNREADABLE)
            continue
        digest = combined_digest([read[portable(file)] for file in own])
        if (first := first_paths.setdefault((listed.patient_id, digest), listed.path)) != listed.path:
            refuse(
                listed,
                listed.path,
                f"it is the very slide that is listed as {portable(first)}. List it once.",
            )
            continue
        drawn = [read[portable(file)] for file in listed.annotations]
        content = (
            digest,
            listed.microns_per_pixel,
            sorted(zip(drawn or [""], listed.tissues, strict=True), key=str),
        )
        nuclei = listed.nuclei and portable(listed.nuclei)
        cells = {
            "patient_id": listed.patient_id,
            "slide_id": short_id(listed.patient_id, digest),
            "source": portable(listed.path),
            "digest": digest,
            "date": listed.date,
            "files": list(map(portable, own)),
            "listed_microns_per_pixel": listed.microns_per_pixel,
            "annotation_digests": drawn,
            "nuclei_source": nuclei,
            "nuclei_digest": nuclei and read[nuclei],
        }
        sources = {portable(listed.path): digest} | {one: read[one] for one in map(portable, listed.attached)}
        item = Item(partial(_inspect, own[0], digest, listed, rules), read)
        slides.append(SlideWork(listed, cells, sources, digest_of(content, rules_of(rules)), item))
    return slides, failures


def _inspect(*arguments: Any) -> str:
    from hccdata.ingest.slides.inspection import inspect_slide

    return json.dumps(inspect_slide(*arguments))
