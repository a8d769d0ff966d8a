"""The step that ingests slides and chooses their ROIs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.digests import digest_of, short_id
from hccdata.errors import DataError, some_of
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.manifest import ListedSlide, read_slide_manifests
from hccdata.steps.context import Context
from hccdata.steps.dicom_headers import UNREADABLE
from hccdata.steps.fan_out import Item, compute_missing
from hccdata.steps.image_sources import combined_digest
from hccdata.steps.ingest import Ingest, identifying_paths
from hccdata.store.store import Draft
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.slides import ROIS, SLIDE_AREAS, SLIDES
from hccdata.workspace.slides import Rois, SlideSources

# What was found on each slide is kept like features. A new name has every slide looked at afresh.
INSPECTION = "slides-1"

Row = dict[str, Any]


@dataclass(frozen=True)
class _Slide:
    listed: ListedSlide
    cells: Row
    """Those of its row in `slides` that need no pixels."""
    sources: Mapping[str, str]
    """The digest of the slide and of each file that comes with it."""
    fingerprint: str
    item: Item


@dataclass(frozen=True)
class Slides(Ingest):
    """One row per slide in the cohort's manifests, with the ROIs that were given, sampled or rejected on it."""

    name: str = "slides"
    table = SLIDES
    fans_out = True

    def lacks_files(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).slides else "the cohort has no slides"

    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        slides, failures = _listed(context, cohort)
        return {
            "the rules for ROIs": digest_of(INSPECTION, _rules(context.workspace.cohort(cohort))),
            "slides or annotations": digest_of(
                [(one.cells, one.sources, one.listed.tissues) for one in slides], failures
            ),
        }

    def read_files(self, context: Context, cohort: str) -> Draft:
        definition, values = context.workspace.cohort(cohort), context.store.values(INSPECTION)
        slides, failures = _listed(context, cohort)
        items = {slide.fingerprint: slide.item for slide in slides}
        computed = compute_missing(context, values, items, _as_json, "Choosing ROIs")
        stored = dict(values.read(pl.Series(list(items), dtype=pl.String)).iter_rows())
        rows: dict[str, list[Row]] = defaultdict(list)
        first_with: dict[str, Row] = {}
        fresh = 0
        for slide in slides:
            keys = {name: slide.cells[name] for name in ("patient_id", "slide_id", "source")}
            if failure := computed.failures.get(slide.fingerprint):
                failures.append(keys | failure)
                continue
            if (first := first_with.setdefault(slide.fingerprint, keys)) is not keys:
                message = (
                    f"it is the very slide that is listed as {first['source']} for {first['patient_id']}."
                )
                rows[NOTICES.name].append(keys | {"kind": "duplicate", "message": message})
            found = json.loads(stored[slide.fingerprint])
            fresh += slide.fingerprint in computed.fresh
            rows[SLIDES.name].append(slide.cells | found["slide"])
            rows[ROIS.name] += (keys | roi for roi in found["rois"])
            rows[SLIDE_AREAS.name] += (keys | area for area in found["areas"])
            rows[SOURCES.name] += (keys | {"source": one, "digest": of} for one, of in slide.sources.items())
            rows[NOTICES.name] += (
                keys | {"kind": kind, "message": message}
                for kind, message in _remarks(found, definition.rois)
            )
        ids = ids_of(context.workspace, cohort, definition)
        rows[NOTICES.name] += map(vars, identifying_paths(ids, SOURCES.frame(rows[SOURCES.name])))
        rows[FAILURES.name] = [one | {"step": self.key} for one in failures]
        tables = {
            table.name: table.frame(rows[table.name], cohort=cohort).unique(maintain_order=True)
            for table in (SLIDES, ROIS, SLIDE_AREAS, SOURCES, NOTICES, FAILURES)
        }
        return Draft(tables, computed=fresh, reused=len(rows[SLIDES.name]) - fresh, failed=len(failures))


def _rules(cohort: SlideSources) -> Row:
    return cohort.model_dump(include={"rois", "annotation_names"})


def _listed(context: Context, cohort: str) -> tuple[list[_Slide], list[Row]]:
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
    rules = SlideSources(**_rules(definition))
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
            "files": list(map(portable, own)),
            "listed_microns_per_pixel": listed.microns_per_pixel,
            "annotation_digests": drawn,
            "nuclei_source": nuclei,
            "nuclei_digest": nuclei and read[nuclei],
        }
        sources = {portable(listed.path): digest} | {one: read[one] for one in map(portable, listed.attached)}
        item = Item(partial(_inspect, own[0], digest, listed, rules), read)
        slides.append(_Slide(listed, cells, sources, digest_of(content, _rules(rules)), item))
    return slides, failures


def _inspect(*arguments: Any) -> str:
    from hccdata.ingest.slides.inspection import inspect_slide

    return json.dumps(inspect_slide(*arguments))


def _as_json(results: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({"fingerprint": list(results), "found": list(results.values())})


def _remarks(found: Row, limits: Rois) -> Iterator[tuple[str, str]]:
    if found["unused"]:
        yield (
            "unused annotation",
            f"these annotations stand for no tissue: {some_of(found['unused'])}. "
            "To use one, list it under `annotation_names`.",
        )
    for tissue in dict.fromkeys(one["tissue"] for one in (*found["areas"], *found["rois"])):
        if tissue == "unknown":
            yield "unknown tissue", 'its tissue is unknown. Give "annotations" or "tissue" in the manifest.'
        rois = [roi for roi in found["rois"] if roi["tissue"] == tissue]
        reasons = Counter(roi["rejected"] for roi in rois)
        accepted = reasons.pop(None, 0)
        wanted = len(rois) if rois and rois[0]["is_given"] else limits.wanted_of(tissue)
        if accepted < wanted:
            why = some_of(f"{count} for {reason}" for reason, count in reasons.most_common())
            why = f"Rejected: {why}" if why else "No more fit in its tissue"
            yield "few ROIs", f"it has {accepted} of {wanted} {tissue} ROIs. {why}. See `hccdata thumbnails`."
