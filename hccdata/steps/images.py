"""The step that ingests scans and their masks."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from hccdata.digests import digest_of
from hccdata.ingest.dicom.identity import FORGOTTEN, named_by_folder, with_study_ids
from hccdata.ingest.dicom.series import Survey, survey
from hccdata.ingest.listing import Listing
from hccdata.ingest.volumes import is_volume_file
from hccdata.steps.context import Context
from hccdata.steps.dicom_headers import HEADERS, headers_of
from hccdata.steps.image_files import ImageFiles
from hccdata.steps.image_rows import CARRIED, INSPECTION, ImageRows
from hccdata.steps.image_sources import columns_of
from hccdata.steps.ingest import Ingest, identifying_paths
from hccdata.store.store import Draft
from hccdata.store.tables.images import IMAGES, LIVERS, MASKS, NOTICES
from hccdata.store.tables.provenance import FAILURES, SOURCES
from hccdata.workspace.images import ImageSources


@dataclass(frozen=True)
class Images(Ingest):
    """One row per scan in the cohort's manifests and DICOM folders. Masks are matched in physical space."""

    name: str = "images"
    table = IMAGES
    fans_out = True

    def lacks_files(self, context: Context, cohort: str) -> str | None:
        return None if context.workspace.cohort(cohort).has_images else "the cohort has no images"

    def file_inputs(self, context: Context, cohort: str) -> dict[str, str]:
        files, portable = ImageFiles(context, cohort), context.workspace.portable
        rows = [[portable(cell) for cell in vars(row).values()] for row in files.rows]
        rules = files.cohort.model_dump(include=set(ImageSources.model_fields) - {"images"})
        return {
            "the manifests": digest_of(sorted(rows)),
            "the rules for DICOM": digest_of(HEADERS, INSPECTION, CARRIED, rules, files.ids.study_ids),
            "scans or masks": digest_of(files.digests),
        }

    def read_files(self, context: Context, cohort: str) -> Draft:
        files = ImageFiles(context, cohort)
        listing = _listing(context, files)
        rows = ImageRows(context, files, listing)
        rows.add_listed()
        rows.add_corrections()
        if files.cohort.carry_masks:
            rows.add_carried(files.cohort.carry_masks)
        tables = _tables(context, cohort, files, rows)
        listing.notices += identifying_paths(files.ids, tables[SOURCES.name])
        notices = [vars(one) | {"source": context.workspace.portable(one.source)} for one in listing.notices]
        refusals = [one for one in notices if one["kind"] == "refused"]
        remarks = [one for one in notices if one["kind"] != "refused"]
        tables[FAILURES.name] = FAILURES.frame(refusals, cohort=cohort, step=self.key).unique().sort(pl.all())
        tables[NOTICES.name] = NOTICES.frame(remarks, cohort=cohort).unique().sort(pl.all())
        return Draft(tables, computed=rows.computed, reused=rows.reused, failed=listing.lost)


def _listing(context: Context, files: ImageFiles) -> Listing:
    listing = Listing(files.cohort)
    in_dicom = {row.image for row in files.rows if not is_volume_file(row.image)}
    listed = sorted({file for path in in_dicom for file in files.of_path[path]})
    headers = headers_of(context, files, listed, None) if in_dicom else pl.DataFrame({"file": []})
    rows_of = dict(headers.with_row_index().group_by("file").agg("index").iter_rows())

    @cache
    def survey_of(path: Path) -> Survey:
        return survey(headers[[row for file in files.of_path[path] for row in rows_of[file]]])

    for row in files.rows:
        listing.add_row(row, files.of_path, survey_of)
    if files.cohort.dicom:
        listing.add_folders(_folder_headers(context, files))
    return listing


def _folder_headers(context: Context, files: ImageFiles) -> pl.DataFrame:
    volumes = {file for path, group in files.of_path.items() if is_volume_file(path) for file in group}
    masks = {file for row in files.rows for path in row.paths[1:] for file in files.of_path[path]}
    unlisted = sorted(set(files.in_dicom_folders) - volumes - masks)
    if files.cohort.patient_from == "tag":
        return headers_of(context, files, unlisted, files.ids).remove(skipped=FORGOTTEN)
    folders = list(map(context.workspace.resolve, files.cohort.dicom))
    named = named_by_folder(pl.DataFrame({"file": unlisted}, {"file": pl.String}), folders).rows()
    unlisted = [
        file for file, folder in named if not files.ids.is_forgotten(files.ids.study_id(folder or "") or "")
    ]
    return with_study_ids(named_by_folder(headers_of(context, files, unlisted, None), folders), files.ids)


def _tables(context: Context, cohort: str, files: ImageFiles, rows: ImageRows) -> dict[str, pl.DataFrame]:
    sources: list[dict[str, Any]] = []

    def source(patient_id: str, path: Path, digest: str) -> dict[str, Any]:
        sources.append(
            {"patient_id": patient_id, "source": context.workspace.portable(path), "digest": digest}
        )
        return sources[-1]

    images = [
        {**vars(row.entry), **row.entry.acquisition, **row.cells, "image_id": image_id}
        | columns_of(context, row.entry.image)
        | source(row.entry.patient_id, row.entry.image.path, row.cells["digest"])
        for image_id, row in rows.images.items()
    ]
    masks = []
    for key, row in rows.masks.items():
        lesion, liver = (
            one and source(row.entry.patient_id, one.path, files.digest_of(one.files))
            for one in (row.entry.mask, row.entry.liver)
        )
        liver_digest = liver and liver["digest"]
        masks.append(
            {
                "is_corrected": False,
                **row.cells,
                **key._asdict(),
                **(lesion or {}),
                "liver_digest": liver_digest,
            }
        )
    livers = [
        {"image_id": image_id, "reader": reader, "blob": row.cells["liver_blob"]}
        | source(row.entry.patient_id, liver.path, files.digest_of(liver.files))
        for (image_id, reader), row in rows.livers.items()
        if (liver := row.entry.liver)
    ]
    by_image = ["patient_id", "image_id"]
    return {
        IMAGES.name: IMAGES.frame(images, cohort=cohort).sort(by_image),
        MASKS.name: MASKS.frame(masks, cohort=cohort).sort(*by_image, "lesion", "reader"),
        LIVERS.name: LIVERS.frame(livers, cohort=cohort).sort(*by_image, "reader"),
        SOURCES.name: SOURCES.frame(sources, cohort=cohort).unique().sort(pl.all()),
    }
