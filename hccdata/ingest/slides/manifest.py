"""A slide manifest: a table that says which slide and annotations belong to which patient."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from hccdata.errors import DataError
from hccdata.ingest.dates import read_dates
from hccdata.ingest.id_map import IdMap
from hccdata.ingest.manifests import manifest_table
from hccdata.ingest.slides.files import COARSEST_MICRONS, CREDIBLE_MICRONS, FINEST_MICRONS
from hccdata.ingest.slides.tissue_names import UNKNOWN, meaning_of
from hccdata.ingest.tables import TextTable
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder

_OPTIONAL = ("annotations", "tissue", "microns_per_pixel", "nuclei")
_MISNAMED = {"annotation": "annotations", "mpp": "microns_per_pixel", "pixel size": "microns_per_pixel"}


@dataclass(frozen=True)
class ListedSlide:
    patient_id: str
    path: Path
    microns_per_pixel: float | None
    nuclei: Path | None
    date: datetime.date | None
    areas: tuple[tuple[Path | None, str | None], ...]
    """Of each of its rows, the annotations and the tissue."""

    @property
    def annotations(self) -> list[Path]:
        return [file for file, _ in self.areas if file]

    @property
    def tissues(self) -> list[str | None]:
        return [tissue for _, tissue in self.areas]

    @property
    def attached(self) -> list[Path]:
        """The files that come with the slide."""
        return self.annotations + ([self.nuclei] if self.nuclei else [])


def read_slide_manifests(workspace: WorkspaceFolder, cohort: Cohort, ids: IdMap) -> list[ListedSlide]:
    """A slide may have a row for each of several files of annotations."""
    slides: dict[tuple[str, Path], ListedSlide] = {}
    for place, row in (one for manifest in cohort.slides for one in _read(workspace, manifest, cohort, ids)):
        first = slides.setdefault((row.patient_id, row.path), row)
        areas = tuple(sorted({*first.areas, *row.areas}, key=str))
        files = [file for file, _ in areas]
        is_at_odds = replace(first, areas=()) != replace(row, areas=())
        if is_at_odds or (len(files) > 1 and (None in files or len(set(files)) < len(files))):
            raise DataError(
                f"{place}: an earlier row describes this slide otherwise. Give a slide one row, or one for each "
                "file of annotations."
            )
        slides[row.patient_id, row.path] = replace(first, areas=areas)
    return sorted(slides.values(), key=lambda slide: (slide.patient_id, slide.path))


def _read(
    workspace: WorkspaceFolder, manifest: str, cohort: Cohort, ids: IdMap
) -> Iterator[tuple[str, ListedSlide]]:
    path = workspace.resolve(manifest)
    table, patients = manifest_table(path, manifest, ids, "slide")
    for found, meant in _MISNAMED.items():
        if table.has(found) and not table.has(meant):
            raise DataError(f'{manifest}: the column "{table.header(found)}" is not read. Call it "{meant}".')
    blank = pl.Series([None] * table.cells.height, dtype=pl.String)
    annotations, tissues, microns, nuclei = (
        table.column(one) if table.has(one) else blank for one in _OPTIONAL
    )

    def resolved(cells: pl.Series) -> list[Path | None]:
        return [workspace.resolve(cell, path.parent) if cell else None for cell in cells]

    areas = zip(resolved(annotations), _tissues(table, tissues, cohort), strict=True)
    columns = (
        patients,
        resolved(table.column("slide")),
        _microns(table, microns),
        resolved(nuclei),
        read_dates(table, "date", cohort.date_order) if table.has("date") else blank,
        zip(areas),
    )
    for number, *cells in zip(table.row_numbers, *columns, strict=True):
        yield f"{manifest}, row {number}", ListedSlide(*cells)


def _tissues(table: TextTable, cells: pl.Series, cohort: Cohort) -> pl.Series:
    meanings = {cell: meaning_of([cell], cohort.annotation_names) for cell in cells.drop_nulls().unique()}
    meanings |= {cell: UNKNOWN for cell in meanings if cell.casefold() == UNKNOWN}
    tissues = pl.Series([meanings.get(cell) for cell in cells], dtype=pl.String)
    is_wrong = cells.is_not_null() & ~tissues.is_in(["tumor", "non_tumor", UNKNOWN]).fill_null(False)
    table.refuse(is_wrong, "tissue", "{} is no kind of tissue. Write tumor, non_tumor or unknown.")
    return tissues


def _microns(table: TextTable, cells: pl.Series) -> pl.Series:
    # No credible size has a thousands mark, so a comma is a decimal one.
    text = (
        cells.str.normalize("NFKC").str.replace(r"(?i)\s*([μu]m|microns?)(/\w+)?$", "").str.replace(",", ".")
    )
    numbers = text.cast(pl.Float64, strict=False)
    is_wrong = cells.is_not_null() & ~numbers.is_between(FINEST_MICRONS, COARSEST_MICRONS).fill_null(False)
    problem = f"{{}} is not within {CREDIBLE_MICRONS}. A scan at 40x has about 0.25, one at 20x 0.5."
    table.refuse(is_wrong, "microns_per_pixel", problem)
    return numbers
