"""Sorts files into tables, slides, volumes and DICOM, and drafts a section of the cohort's file for each."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hccdata.clinical.draft import REPEATED, draft_table
from hccdata.errors import DataError, DefinitionError, some_of
from hccdata.ingest.dicom.crawl import crawl
from hccdata.ingest.dicom.identity import NO_ID, named_by_folder, with_study_ids
from hccdata.ingest.dicom.series import Survey, survey
from hccdata.ingest.drafting.dicom_section import dicom_section
from hccdata.ingest.drafting.manifest import draft_manifest
from hccdata.ingest.drafting.slides import draft_slides
from hccdata.ingest.drafting.yaml_text import comment, quoted
from hccdata.ingest.folders import users_files
from hccdata.ingest.id_map import IdMap
from hccdata.ingest.manifests import read_manifests
from hccdata.ingest.slides.files import SlideFiles
from hccdata.ingest.slides.manifest import read_slide_manifests
from hccdata.ingest.tables import read_table
from hccdata.ingest.volumes import is_volume_file
from hccdata.parallel.executor import Executor
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".xlsx", ".xls", ".ods", ".parquet")


@dataclass
class DraftCohort:
    sections: list[list[str]] = field(default_factory=list)
    manifest: pl.DataFrame | None = None
    """For the volumes that no manifest of the user's lists."""
    slide_manifest: pl.DataFrame | None = None
    doubts: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        opening = [comment("Drafted by `hccdata add`. Check it before you run it."), comment("site: NAME")]
        return "\n\n".join("\n".join(lines) for lines in [opening, *self.sections]) + "\n"


def draft_cohort(
    workspace: WorkspaceFolder, paths: Sequence[Path], manifest: Path, executor: Executor
) -> DraftCohort:
    """`manifest` is where the drafted one will be saved."""
    under = {path: users_files(workspace, path) for path in paths}
    # Hidden files and Office's lock files are never data.
    files = sorted(
        {file for found in under.values() for file in found if not Path(file).name.startswith((".", "~$"))}
    )
    tables = [file for file in files if file.lower().endswith(TABLE_ENDINGS)]
    draft = DraftCohort()
    manifests, slide_manifests, listed = _add_tables(draft, workspace, tables)
    unlisted = sorted(set(files) - set(tables) - listed)
    headers = crawl([one for one in unlisted if not is_volume_file(one)], executor)
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    slides = draft_slides(unlisted, headers.filter(Modality="SM")["file"].to_list(), root, executor)
    headers = headers.filter(~pl.col("file").is_in(list(slides.used)))
    named = with_study_ids(headers, IdMap())
    is_by_folder = (named["refused"] == NO_ID).sum() > named["PatientID"].count()
    found = survey(with_study_ids(named_by_folder(headers, paths), IdMap()) if is_by_folder else named)
    if volumes := [Path(one) for one in unlisted if is_volume_file(one) and not one.lower().endswith(".img")]:
        paired = draft_manifest(volumes, found.volumes, root)
        draft.doubts += paired.doubts
        if paired.rows:
            draft.manifest = _manifest_table(workspace, paired.rows, manifest.parent)
            manifests.append(workspace.portable(manifest))
            draft.doubts.append(
                f"{manifests[-1]} pairs images and masks by their names. Check its ids and pairs."
            )
    if manifests:
        draft.sections.append([f"images: [{', '.join(map(quoted, manifests))}]"])
    if slides.rows:
        draft.slide_manifest = _manifest_table(workspace, slides.rows, manifest.parent)
        slide_manifests.append(workspace.portable(slide_manifest_beside(manifest)))
        draft.doubts.append(
            f"{slide_manifests[-1]} takes ids and tissues from the slides' names. Check them."
        )
    draft.doubts += slides.doubts
    if slide_manifests:
        draft.sections.append([f"slides: [{', '.join(map(quoted, slide_manifests))}]"])
    _add_dicom(draft, workspace, found, under)
    if is_by_folder and found.volumes:
        draft.sections.append(["patient_from: folder  " + comment("the files have no Patient ID")])
        draft.doubts.append(
            f"Patients are named after folders: {some_of(sorted({str(one.patient_id) for one in found.volumes}))}."
        )
    if not draft.sections:
        reasons = "".join(f"\n  {doubt}" for doubt in draft.doubts)
        raise DefinitionError(
            f"There is no usable table, slide, volume or DICOM series in {some_of(paths)}.{reasons}"
        )
    return draft


def slide_manifest_beside(manifest: Path) -> Path:
    return manifest.with_suffix(".slides.csv")


def _add_tables(
    draft: DraftCohort, workspace: WorkspaceFolder, tables: list[str]
) -> tuple[list[str], list[str], set[str]]:
    """Drafts the clinical tables. Returns the manifests of images and of slides, and the files that they list."""
    clinical, manifests, slide_manifests, listed = [], [], [], set()
    defined: dict[tuple[str, str], str] = {}
    for file in tables:
        label = workspace.portable(file)
        try:
            if _lists(Path(file), label, "image"):
                rows = read_manifests(workspace, Cohort(images=[label]), IdMap())
                listed |= {one for row in rows for path in row.paths for one in users_files(workspace, path)}
                manifests.append(label)
            elif _lists(Path(file), label, "slide") and (own := _slide_files(workspace, label)):
                listed |= own
                slide_manifests.append(label)
            else:
                entry = draft_table(Path(file), label, defined)
                clinical.append(textwrap.indent(entry.rstrip(), "  "))
                if REPEATED in entry:
                    draft.doubts.append(
                        f"{label} repeats variables or outcomes of an earlier table, which gives them alone. "
                        "If it holds other patients, add it as a cohort of its own."
                    )
        except DataError as error:
            draft.doubts.append(f"Not used as a table: {error}")
    if clinical:
        draft.sections.append(["clinical:", *clinical])
    return manifests, slide_manifests, listed


def _lists(path: Path, label: str, column: str) -> bool:
    table = read_table(path, label, key="patient_id")
    return table.has("patient_id") and table.has(column)


def _slide_files(workspace: WorkspaceFolder, label: str) -> set[str]:
    """None where the table is a clinical one whose column "slide" holds numbers."""
    slides, folders = read_slide_manifests(workspace, Cohort(slides=[label]), IdMap()), SlideFiles()
    files = (file for slide in slides for file in (*folders.of(slide.path), *slide.attached))
    return {str(file) for file in files if file.exists()}


def _add_dicom(
    draft: DraftCohort, workspace: WorkspaceFolder, found: Survey, under: dict[Path, list[str]]
) -> None:
    used = {str(file) for volume in found.volumes for file in volume.source.files}
    used |= {header["file"] for header in found.segmentations}
    folders = [workspace.portable(path) for path, files in under.items() if used.intersection(files)]
    lines, doubts = dicom_section(folders, found)
    draft.doubts += doubts
    if folders:
        draft.sections.append(lines)
    if skipped := [workspace.portable(one.source) for one in found.notices if one.kind == "skipped"]:
        draft.doubts.append(
            f"Passed over, as scouts, reports or other files: {some_of(dict.fromkeys(skipped), 5)}."
        )


def _manifest_table(workspace: WorkspaceFolder, rows: list[dict[str, object]], folder: Path) -> pl.DataFrame:
    def written(cell: object) -> str | None:
        if isinstance(cell, Path) and cell.is_relative_to(workspace.root):
            return os.path.relpath(cell, folder)
        return None if cell is None else str(cell)

    table = pl.DataFrame(
        [{name: written(cell) for name, cell in row.items()} for row in rows], infer_schema_length=None
    )
    return table.select(column for column in table if column.null_count() < table.height)
