"""Sorts crawled headers into volumes, segmentations, and files that are of no use."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hccdata.errors import DataError, some_of
from hccdata.ingest.dicom.parts import TELLING_TAGS, parts_of
from hccdata.ingest.dicom.stacks import stack_of, with_geometry, with_levels
from hccdata.ingest.folders import common_path
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.notices import Kind, Notice

_TEXT_COLUMNS = {
    "series_uid": "SeriesInstanceUID",
    "series_number": "SeriesNumber",
    "series_description": "SeriesDescription",
    "manufacturer": "Manufacturer",
    "scanner_model": "ManufacturerModelName",
    "contrast_agent": "ContrastBolusAgent",
    "kernel": "ConvolutionKernel",
}
_NUMBER_COLUMNS = {
    "slice_thickness_mm": "SliceThickness",
    "kvp": "KVP",
    "tube_current_ma": "XRayTubeCurrent",
    "field_strength_t": "MagneticFieldStrength",
    "repetition_time_ms": "RepetitionTime",
    "echo_time_ms": "EchoTime",
    "flip_angle_deg": "FlipAngle",
}
_SERIES = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID")
_SAME_SLICE = ("SOPInstanceUID", "frame", "position", "instance", *TELLING_TAGS)
_SCOUT = re.compile(
    r"locali[sz]er|scout|pilot|survey|surview|topogram|scanogram|3[ -]?pl(ane)?[ _-]?loc|定位", re.I
)


@dataclass(frozen=True, eq=False)
class DicomVolume:
    """A series, or one part of it."""

    patient_id: str | None
    source: ImageSource
    parts: int
    modality: str | None
    date: datetime.date | None
    acquisition: dict[str, Any]
    """Columns of the table `images`."""
    frame_of_reference: str | None
    instances: frozenset[str]

    @property
    def title(self) -> str:
        series = _title(self.acquisition["series_number"], self.acquisition["series_description"])
        return _part_title(series, self.source.part, self.parts)


@dataclass
class Survey:
    volumes: list[DicomVolume] = field(default_factory=list)
    segmentations: list[dict[str, Any]] = field(default_factory=list)
    """The headers of SEG and RTSTRUCT files."""
    notices: list[Notice] = field(default_factory=list)
    series_uids: set[str] = field(default_factory=set)
    """Of every series of images, usable or not."""

    def why_no_volume(self) -> str:
        """The end of a sentence that says that there is none."""
        reasons = sorted(self.notices, key=lambda notice: (notice.kind != "refused", -len(notice.message)))
        return f": {reasons[0].message}" if reasons else "."


def survey(headers: pl.DataFrame) -> Survey:
    found = Survey()
    kinds: tuple[Kind, ...] = ("refused", "skipped")
    for kind in kinds:
        found.notices += _notices(kind, headers.filter(pl.col(kind).is_not_null()))
        headers = headers.filter(pl.col(kind).is_null())
    # Of two copies the larger is kept: the other may be cut short or have lost detail.
    headers = headers.sort("bytes", "file", descending=[True, False])
    drawn = headers.filter(pl.col("segments").is_not_null())
    found.segmentations = drawn.unique([*_SERIES, "SOPInstanceUID"], keep="first").sort("file").to_dicts()
    images = with_geometry(headers.filter(pl.col("segments").is_null()))
    found.series_uids = set(images["SeriesInstanceUID"].unique())
    for series in images.sort(_SERIES, maintain_order=True).partition_by(_SERIES):
        _add_series(found, series)
    return found


def _notices(kind: Kind, unusable: pl.DataFrame) -> list[Notice]:
    """One for all the files of a folder that have the same fault."""
    folder = pl.col("file").str.replace(r"[^/]*$", "").alias("folder")
    groups = unusable.group_by("PatientID", kind, folder).agg(pl.col("file").unique().sort())
    notices = []
    for patient_id, reason, _, files in groups.iter_rows():
        named = f"{some_of((Path(file).name for file in files), 5)}: " if len(files) > 1 else ""
        notices.append(Notice(kind, patient_id, common_path(files), named + reason))
    return notices


def _add_series(found: Survey, series: pl.DataFrame) -> None:
    first = series.row(0, named=True)
    title = _title(first["SeriesNumber"], first["SeriesDescription"])

    def note(kind: Kind, slices: pl.DataFrame, message: str, subject: str = title) -> None:
        found.notices.append(
            Notice(kind, first["PatientID"], common_path(slices["file"]), f"{subject}: {message}")
        )

    if reason := _why_no_scan(series):
        return note("skipped", series, reason)
    slices = series.unique(_SAME_SLICE, keep="first", maintain_order=True)
    if copies := series.height - slices.height:
        note("duplicate", series, f"{copies} slice(s) are there more than once, and were read once.")
    try:
        slices, strays = _main_stack(slices)
        if strays.height:
            note(
                "skipped",
                strays,
                f"{strays.height} image(s) lie in another plane, as a reference picture does.",
            )
        slices = with_levels(slices)
        if slices["level"].max() == 0:
            return note(
                "skipped", slices, f"it is not a volume: its {slices.height} image(s) show one plane."
            )
        parts = parts_of(slices)
    except DataError as error:
        return note("refused", series, str(error))
    for number, part in enumerate(parts, start=1):
        try:
            found.volumes.append(_volume(part, number, len(parts)))
        except DataError as error:
            note("refused", part, str(error), _part_title(title, number, len(parts)))
    return None


def _why_no_scan(series: pl.DataFrame) -> str | None:
    def every_image_is(kind: str) -> bool:
        return series["ImageType"].str.contains(kind).fill_null(False).all()

    if every_image_is("LOCALIZER") or _SCOUT.search(series["SeriesDescription"][0] or ""):
        return "it is a scout."
    if (series["SamplesPerPixel"].fill_null("1") != "1").all():
        return "it is in colour, as a screenshot or slide is."
    if series["SeriesInstanceUID"][0] is None:
        return "it has no series UID. List a converted copy in a manifest."
    if every_image_is("MOSAIC"):
        return "it is a mosaic of slices. Convert it with dcm2niix, and list the NIfTI in a manifest."
    if any(series[name].null_count() == series.height for name in ("position", "orientation", "pixel_mm")):
        return "its images have no position or pixel size, as those of a dose report or screenshot."
    if 1 < series.height == len(np.unique(series["orientation"].to_numpy().round(2), axis=0)):
        return "each of its images lies in another plane, as those of a rotating projection do."
    return None


def _main_stack(slices: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The slices that share a plane and matrix, and the lone images that scanners put beside them."""
    matrix = slices.select(pl.col("Rows", "Columns").cast(pl.Float64, strict=False)).to_numpy()
    shapes = np.hstack([slices["orientation"].to_numpy(), slices["pixel_mm"].to_numpy(), matrix])
    shapes[slices["position"].is_null().to_numpy()] = np.nan
    placed = shapes[np.isfinite(shapes).all(axis=1)]
    if len(placed):
        is_usual = (np.abs(shapes - np.sort(placed, axis=0)[len(placed) // 2]) < 1e-3).all(axis=1)
        others = placed[(np.abs(placed - shapes[is_usual.argmax()]) >= 2e-3).any(axis=1)]
        are_lone = len(np.unique(others.round(2), axis=0)) == len(others) < is_usual.sum()
        if are_lone:
            return slices.filter(is_usual), slices.filter(~is_usual)
    raise DataError(
        "its slices differ in orientation, size or pixel spacing. Export each stack as its own series."
    )


def _volume(slices: pl.DataFrame, number: int, parts: int) -> DicomVolume:
    if slices.height == 1:
        raise DataError("it has a single slice. Export the whole series again.")
    files, stack = stack_of(slices)
    middle = slices.row(slices.height // 2, named=True)
    numbers = slices.select(
        pl.col(tag).cast(pl.Float64, strict=False).median().alias(name)
        for name, tag in _NUMBER_COLUMNS.items()
    )
    return DicomVolume(
        patient_id=middle["PatientID"],
        source=ImageSource(tuple(map(Path, files)), number if parts > 1 else None, stack),
        parts=parts,
        modality=middle["Modality"],
        date=_date(middle["StudyDate"]) or _date(middle["SeriesDate"]),
        acquisition={name: middle[tag] for name, tag in _TEXT_COLUMNS.items()} | numbers.row(0, named=True),
        frame_of_reference=middle["FrameOfReferenceUID"],
        instances=frozenset(slices["SOPInstanceUID"]),
    )


def _date(written: str | None) -> datetime.date | None:
    try:
        date = datetime.date.fromisoformat((written or "").replace(".", ""))
    except ValueError:
        return None
    # Anonymisers write 1900 or earlier for "removed", which would date the scan before any treatment.
    return date if date.year > 1901 else None


def _title(number: str | None, description: str | None) -> str:
    return " ".join(filter(None, ["series", number, description and f'"{description}"']))


def _part_title(series: str, part: int | None, parts: int) -> str:
    return f"{series}, part {part} of {parts}" if parts > 1 else series
