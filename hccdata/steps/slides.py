"""The step that ingests slides and chooses their ROIs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from hccdata.digests import digest_of
from hccdata.errors import some_of
from hccdata.ingest.id_map import ids_of
from hccdata.ingest.slides.manifest import ListedSlide
from hccdata.ingest.slides.tissue_names import UNKNOWN
from hccdata.steps.context import Context
from hccdata.steps.fan_out import compute_missing
from hccdata.steps.ingest import Ingest, identifying_paths
from hccdata.steps.slide_files import Row, rules_of, slides_listed
from hccdata.store.store import Draft
from hccdata.store.tables.images import NOTICES
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.store.tables.slides import ROIS, SLIDE_AREAS, SLIDES
from hccdata.workspace.slides import LARGEST_ROI_MM2, Rois

# What was found on each slide is kept like features. A new name has every slide looked at afresh.
INSPECTION = "slides-1"


@dataclass(frozen=True)
class Slides(Ingest):
    """One row per slide in the cohort's manifests, with the ROIs that were given, sampled or rejected on it."""

    name: str = "slides"
    table = SLIDES
    fans_out = True

    def lacks_files(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).slides else "the cohort has no slides"

    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        slides, failures = slides_listed(context, cohort)
        return {
            "the rules for ROIs": digest_of(INSPECTION, rules_of(context.workspace.cohort(cohort))),
            "slides or annotations": digest_of(
                [(one.cells, one.sources, one.listed.tissues) for one in slides], failures
            ),
        }

    def read_files(self, context: Context, cohort: str) -> Draft:
        definition, values = context.workspace.cohort(cohort), context.store.values(INSPECTION)
        slides, failures = slides_listed(context, cohort)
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
                for kind, message in _remarks(found, slide.listed, definition.rois)
            )
        ids = ids_of(context.workspace, cohort, definition)
        rows[NOTICES.name] += map(vars, identifying_paths(ids, SOURCES.frame(rows[SOURCES.name])))
        rows[FAILURES.name] = [one | {"step": self.key} for one in failures]
        tables = {
            table.name: table.frame(rows[table.name], cohort=cohort).unique(maintain_order=True)
            for table in (SLIDES, ROIS, SLIDE_AREAS, SOURCES, NOTICES, FAILURES)
        }
        return Draft(tables, computed=fresh, reused=len(rows[SLIDES.name]) - fresh, failed=len(failures))


def _as_json(results: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({"fingerprint": list(results), "found": list(results.values())})


def _remarks(found: Row, listed: ListedSlide, limits: Rois) -> Iterator[tuple[str, str]]:
    if found["unused"]:
        yield (
            "unused annotation",
            f"these annotations stand for no tissue: {some_of(found['unused'])}. "
            "To use one, list it under `annotation_names`.",
        )
    for tissue in dict.fromkeys(one["tissue"] for one in (*found["areas"], *found["rois"])):
        if tissue == UNKNOWN and UNKNOWN not in listed.tissues:
            yield "unknown tissue", 'its tissue is unknown. Give "annotations" or "tissue" in the manifest.'
        rois = [roi for roi in found["rois"] if roi["tissue"] == tissue]
        reasons = Counter(roi["rejected"] for roi in rois)
        accepted = reasons.pop(None, 0)
        given, wanted = [roi for roi in rois if roi["is_given"]], limits.wanted_of(tissue)
        area_mm2 = sum(area["area_mm2"] for area in found["areas"] if area["tissue"] == tissue)
        if 0 < len(given) < wanted and area_mm2 > max(LARGEST_ROI_MM2, wanted * limits.area_mm2):
            yield (
                "own ROIs",
                f"in place of {wanted} sampled {tissue} ROIs it has the {len(given)} that you drew as rectangles. "
                "If they mark something else, list their names under `annotation_names` as `excluded`.",
            )
        wanted = len(given) or wanted
        if accepted < wanted:
            why = some_of(f"{count} for {reason}" for reason, count in reasons.most_common())
            why = f"Rejected: {why}" if why else "No more fit in its tissue"
            yield "few ROIs", f"it has {accepted} of {wanted} {tissue} ROIs. {why}. See `hccdata thumbnails`."
