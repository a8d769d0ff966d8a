"""Turns manifests' rows and surveys of DICOM folders into entries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from hccdata.errors import DataError, about, some_of
from hccdata.ingest.dicom.attachment import attach
from hccdata.ingest.dicom.phases import phase_of
from hccdata.ingest.dicom.series import DicomVolume, Survey, survey
from hccdata.ingest.entries import Entry, named_parts
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.manifests import ManifestRow
from hccdata.ingest.masks.segments import Label
from hccdata.ingest.masks.source import MaskSource
from hccdata.ingest.notices import Notice
from hccdata.ingest.volumes import is_volume_file
from hccdata.workspace.images import ImageSources


@dataclass
class Listing:
    cohort: ImageSources
    entries: list[Entry] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    lost: int = 0
    """How many refusals cost what the user asked for: a manifest's row, a mask, or a patient's only scan."""

    def add_row(
        self, row: ManifestRow, files: Mapping[Path, Sequence[str]], survey_of: Callable[[Path], Survey]
    ) -> None:
        try:
            with about(row.image):
                if is_volume_file(row.image):
                    scans = [
                        Entry(
                            row.patient_id, ImageSource(_paths(files[row.image]), row.part), phase=row.phase
                        )
                    ]
                else:
                    scans = self._dicom_scans(row, survey_of(row.image))
        except DataError as error:
            return self.refuse(row.patient_id, error.source or row.image, error.args[0])

        def source(path: Path | None, label: Label | None, besides: Label | None = None) -> MaskSource | None:
            return MaskSource(path, _paths(files[path]), label, row.slice, besides) if path else None

        mask = source(row.mask, row.label)
        liver = source(row.liver_mask, row.liver_label, row.label if row.liver_mask == row.mask else None)
        scanner = {name: cell for name in ("manufacturer", "scanner_model") if (cell := getattr(row, name))}
        self.entries += [
            replace(
                scan,
                modality=row.modality or scan.modality,
                date=row.date or scan.date,
                acquisition={**scan.acquisition, **scanner},
                mask=mask,
                liver=liver,
                lesion=row.lesion,
                reader=row.reader,
            )
            for scan in scans
        ]
        return None

    def add_folders(self, headers: pl.DataFrame) -> None:
        """After the manifests' rows: a series that one of them lists is read as it says, and only so."""
        listed = list({entry.acquisition.get("series_uid") for entry in self.entries} - {None})
        is_drawn_on_listed = pl.col("references").list.eval(pl.element().is_in(listed)).list.any()
        advice = "a manifest lists its series. To use it, add it to that manifest as a mask."
        headers = headers.with_columns(
            skipped=pl.when(is_drawn_on_listed).then(pl.lit(advice)).otherwise("skipped")
        )
        found = survey(headers.remove(pl.col("SeriesInstanceUID").is_in(listed)))
        drawn, remarks = attach(found, self.cohort.segments)
        for volume in found.volumes:
            scan = self._scan(volume)
            self.entries.append(scan)
            if masks := drawn.get(volume):
                self.entries += [
                    replace(
                        scan,
                        mask=mask,
                        liver=masks.liver_beside(mask),
                        lesion=lesion,
                        reader=masks.reader_of(lesion, header),
                    )
                    for lesion, header, mask in masks.lesions
                ] or [replace(scan, liver=liver) for liver in masks.livers]
        self.notices += found.notices + remarks
        refused = {one.patient_id for one in found.notices if one.kind == "refused"}
        scanned = {volume.patient_id for volume in found.volumes}
        self.lost += len(refused - scanned - ({None} if scanned else set()))
        self.lost += sum(one.kind == "refused" for one in remarks)

    def refuse(self, patient_id: str | None, source: Path | str, message: str) -> None:
        self.notices.append(Notice("refused", patient_id, source, message))
        self.lost += 1

    def _dicom_scans(self, row: ManifestRow, found: Survey) -> list[Entry]:
        volumes = [
            one
            for one in found.volumes
            if row.series in (None, one.acquisition["series_number"], one.acquisition["series_uid"])
        ]
        titles = some_of(one.title for one in found.volumes)
        if not volumes and found.series_uids and row.image.is_file():
            raise DataError(
                f"it is no volume on its own{found.why_no_volume()} Name the folder of its series."
            )
        if not volumes:
            raise DataError(
                f"it has no usable series {row.series}, only {titles}."
                if found.volumes
                else f"it holds no DICOM volume, and is not NIfTI, NRRD or MetaImage{found.why_no_volume()}"
            )
        refusals = [one for one in found.notices if one.kind == "refused"]
        if len({one.acquisition["series_uid"] for one in volumes}) > 1:
            raise DataError(f'it holds {titles}. Name the folder of one, or its number in a "series" column.')
        if refusals and not row.series:
            # What is left may be another series than the row means, or lack its last slice.
            with about(refusals[0].source):
                raise DataError(refusals[0].message)
        self.notices += [replace(one, patient_id=row.patient_id) for one in refusals]
        phases = named_parts(volumes[0].parts, row.part, row.phase)
        return [
            self._scan(replace(volume, patient_id=row.patient_id), phases[volume.source.part])
            for volume in volumes
            if volume.source.part in phases
        ]

    def _scan(self, volume: DicomVolume, phase: str | None = None) -> Entry:
        try:
            phase = phase or phase_of(volume, self.cohort.phases)
        except DataError as error:
            self.notices.append(Notice("unknown phase", volume.patient_id, volume.source.path, str(error)))
        return Entry(
            str(volume.patient_id), volume.source, volume.modality, phase, volume.date, volume.acquisition
        )


def _paths(files: Sequence[str]) -> tuple[Path, ...]:
    return tuple(map(Path, files))
