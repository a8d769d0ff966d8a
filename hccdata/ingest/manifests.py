"""An image manifest: a table that says which scan and mask belong to which patient."""

import datetime
from dataclasses import dataclass, fields
from pathlib import Path

import polars as pl

from hccdata.errors import DataError
from hccdata.ingest.tables import read_table
from hccdata.workspace.folder import WorkspaceFolder


@dataclass(frozen=True)
class ManifestRow:
    patient_id: str
    image: Path
    mask: Path | None
    label: int | None
    liver_mask: Path | None
    liver_label: int | None
    modality: str | None
    phase: str | None
    date: datetime.date | None
    lesion: str
    reader: str | None


def modality_name(written: str) -> str:
    """As DICOM spells it."""
    return {"MRI": "MR", "PET": "PT"}.get(written.upper(), written.upper())


def read_manifests(workspace: WorkspaceFolder, manifests: list[str]) -> list[ManifestRow]:
    """The distinct rows of a cohort's manifests."""
    first_seen: dict[tuple[object, ...], tuple[ManifestRow, str]] = {}
    scans: dict[tuple[str, Path], tuple[object, ...]] = {}
    for manifest in manifests:
        for place, row in _read(workspace, manifest):
            earlier, earlier_place = first_seen.setdefault(
                (row.patient_id, row.image, row.lesion, row.reader), (row, place)
            )
            if earlier != row:
                raise DataError(
                    f"{place}: this image is also in {earlier_place}. "
                    'Tell its masks apart with a "lesion" or "reader" column.'
                )
            described = (row.modality, row.phase, row.date)
            if scans.setdefault((row.patient_id, row.image), described) != described:
                raise DataError(f"{place}: an earlier row gives this image another modality, phase or date.")
    return [row for row, _ in first_seen.values()]


def _read(workspace: WorkspaceFolder, manifest: str) -> list[tuple[str, ManifestRow]]:
    path = workspace.resolve(manifest)
    table = read_table(path, manifest)
    for name in ("patient_id", "image"):
        table.refuse(table.column(name).is_null(), name, "the cell is empty. Fill it, or remove the row.")
    blank = pl.Series([None] * table.cells.height, dtype=pl.String)
    text = {one.name: table.column(one.name) if table.has(one.name) else blank for one in fields(ManifestRow)}
    parsed = text | {
        "date": text["date"].str.to_date("%Y-%m-%d", strict=False),
        "lesion": text["lesion"].fill_null("1"),
    }
    table.refuse(
        parsed["date"].is_null() & text["date"].is_not_null(), "date", "{} is not a date like 2019-04-03."
    )
    for name in ("label", "liver_label"):
        parsed[name] = text[name].str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
        table.refuse(
            (parsed[name].fill_null(0) < 1) & text[name].is_not_null(),
            name,
            "{} is not a whole number from 1.",
        )
    parsed["phase"] = text["phase"].str.to_lowercase()
    rows = []
    for number, cells in zip(table.row_numbers, pl.DataFrame(parsed).iter_rows(named=True), strict=True):
        for name in ("image", "mask", "liver_mask"):
            cells[name] = cells[name] and workspace.resolve(cells[name], path.parent)
        cells["modality"] = cells["modality"] and modality_name(cells["modality"])
        rows.append((f"{manifest}, row {number}", ManifestRow(**cells)))
    return rows
