"""An image manifest: a table that says which scan and mask belong to which patient."""

import datetime
import re
import unicodedata
from dataclasses import dataclass, fields, replace
from pathlib import Path

import polars as pl

from hccdata.clinical.cells import without_gaps
from hccdata.errors import DataError
from hccdata.ingest.dates import read_dates
from hccdata.ingest.id_map import IdMap
from hccdata.ingest.masks.segments import Label
from hccdata.ingest.tables import TextTable, read_table
from hccdata.ingest.volumes import is_volume_file
from hccdata.workspace.cohort import Cohort
from hccdata.workspace.folder import WorkspaceFolder

_PATHS = ("image", "mask", "liver_mask")


@dataclass(frozen=True)
class ManifestRow:
    patient_id: str
    image: Path
    series: str | None
    part: int | None
    mask: Path | None
    label: Label | None
    slice: int | None
    liver_mask: Path | None
    liver_label: Label | None
    modality: str | None
    phase: str | None
    date: datetime.date | None
    manufacturer: str | None
    scanner_model: str | None
    lesion: str
    reader: str | None

    @property
    def paths(self) -> list[Path]:
        return [path for name in _PATHS if (path := getattr(self, name))]


def modality_name(written: str) -> str:
    """As DICOM spells it."""
    name = unicodedata.normalize("NFKC", written).upper().rstrip(".")
    return {"MRI": "MR", "MRT": "MR", "PET": "PT"}.get(name, name)


def read_manifests(workspace: WorkspaceFolder, cohort: Cohort, ids: IdMap) -> list[ManifestRow]:
    """The distinct rows of a cohort's manifests."""
    first_seen: dict[tuple[object, ...], tuple[ManifestRow, str]] = {}
    scans: dict[tuple[object, ...], tuple[object, ...]] = {}
    for manifest in cohort.images:
        for place, row in _read(workspace, manifest, cohort, ids):
            scan = (row.patient_id, row.image, row.series, row.part)
            earlier, earlier_place = first_seen.setdefault((*scan, row.lesion, row.reader), (row, place))
            if earlier != row:
                raise DataError(
                    f"{place}: this image is also in {earlier_place}. "
                    'Tell its masks apart with a "lesion" or "reader" column.'
                )
            described = (row.modality, row.phase, row.date)
            if scans.setdefault(scan, described) != described:
                raise DataError(f"{place}: an earlier row gives this image another modality, phase or date.")
    return [row for row, _ in first_seen.values()]


def manifest_table(path: Path, label: str, ids: IdMap, listing: str) -> tuple[TextTable, pl.Series]:
    """The cells, with gaps as null, and each row's patient. Every row has a file in the column `listing`."""
    table = read_table(path, label, key="patient_id")
    # `forget` may have taken the last row.
    if table.cells.is_empty() and not ids.forgotten.marks:
        raise DataError(f"{label}: there are no rows below the header. List the {listing}s.")
    table, patient_ids = ids.admitted(table, "patient_id")
    table = replace(table, cells=pl.DataFrame([without_gaps(column) for column in table.cells]))
    table.refuse(table.column(listing).is_null(), listing, "the cell is empty. Fill it, or remove the row.")
    return table, patient_ids


def _read(
    workspace: WorkspaceFolder, manifest: str, cohort: Cohort, ids: IdMap
) -> list[tuple[str, ManifestRow]]:
    path = workspace.resolve(manifest)
    table, patient_ids = manifest_table(path, manifest, ids, "image")
    _refuse_misnamed_masks(table)
    blank = pl.Series([None] * table.cells.height, dtype=pl.String)
    text = {one.name: table.column(one.name) if table.has(one.name) else blank for one in fields(ManifestRow)}
    text |= {name: text[name].str.normalize("NFC") for name in text.keys() - set(_PATHS)}
    parsed = text | {
        "patient_id": patient_ids,
        "date": read_dates(table, "date", cohort.date_order) if table.has("date") else blank,
        "phase": text["phase"].str.to_lowercase(),
        "series": text["series"].str.normalize("NFKC").str.replace(r"^(\d+)[.,]0+$", "$1"),
        "lesion": text["lesion"].str.replace(r"^(\d+)[.,]0+$", "$1").fill_null("1"),
        "part": _counted(table, "part", text["part"]),
        "slice": _counted(table, "slice", text["slice"]),
    }
    for name in ("label", "liver_label"):
        is_name = text[name].str.contains(r"\p{L}")
        numbers = _counted(table, name, text[name].zip_with(~is_name.fill_null(False), blank))
        parsed[name] = numbers.cast(pl.String).fill_null(text[name])
    rows = []
    for number, cells in zip(table.row_numbers, pl.DataFrame(parsed).iter_rows(named=True), strict=True):
        cells |= {name: workspace.resolve(cells[name], path.parent) for name in _PATHS if cells[name]}
        cells |= {name: int(cells[name]) for name in ("label", "liver_label") if _is_number(cells[name])}
        cells["modality"] = cells["modality"] and modality_name(cells["modality"])
        rows.append((f"{manifest}, row {number}", ManifestRow(**cells)))
    return rows


def _refuse_misnamed_masks(table: TextTable) -> None:
    """Other columns are passed over, so the cohort would have no masks and no word of why."""
    if table.has("mask") or table.has("liver_mask"):
        return
    for column in table.cells:
        if re.search("mask|seg|label|roi", column.name, re.I) and any(
            map(is_volume_file, column.drop_nulls())
        ):
            raise DataError(f'{table.label}: the column "{column.name}" lists masks. Call it "mask".')


def _counted(table: TextTable, name: str, text: pl.Series) -> pl.Series:
    numbers = text.str.replace(r"[.,]0+$", "").cast(pl.Int64, strict=False)
    table.refuse((numbers.fill_null(0) < 1) & text.is_not_null(), name, "{} is not a whole number from 1.")
    return numbers


def _is_number(text: str | None) -> bool:
    return bool(text and re.fullmatch(r"\d+", text))
