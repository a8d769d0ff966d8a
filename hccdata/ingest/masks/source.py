"""One structure in a file or folder of any mask format."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hccdata.errors import DataError, about
from hccdata.ingest.masks.segments import Label, Segment, chosen
from hccdata.ingest.volumes import is_volume_file, read_volume

if TYPE_CHECKING:
    from hccdata.imaging.grid import Grid
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume


@dataclass(frozen=True)
class MaskSource:
    path: Path
    files: tuple[Path, ...]
    label: Label | None = None
    slice_number: int | None = None
    besides: Label | None = None
    """For a liver that shares its file with a lesion, the lesion's label."""

    def read(self, image: Grid, is_numbered_backwards: bool = False) -> Mask:
        """On its own grid, where its format has one."""
        from hccdata.ingest.masks import imagej, markups, slicer

        with about(self.path):
            if rois := [file for file in self.files if file.suffix.lower() in imagej.ENDINGS]:
                return imagej.read_rois(rois, image, self.slice_number, is_numbered_backwards)
            if self.path.suffix.lower() == ".json":
                return markups.read_box(self.path, image, self.label)
            if not is_volume_file(self.path):
                return self._from_dicom(image)
            if self.path.suffix.lower() == ".nrrd" and (segments := slicer.slicer_segments(self.path)):
                segment = chosen(segments, self.label, self.besides)
                return MaskSource(self.path, self.files, segment.number)._from_labels(
                    slicer.read_layer(self.path, segment.layer)
                )
            return self._from_labels(read_volume(self.path))

    def _from_labels(self, label_map: Volume) -> Mask:
        import numpy as np

        from hccdata.imaging.volume import Volume
        from hccdata.ingest.label_maps import read_label

        if isinstance(self.label, str):
            raise DataError(f'its labels are numbers, so none is called "{self.label}". Give the number.')
        if self.label is None and self.besides is not None:
            label_map = Volume(np.where(label_map.array == self.besides, 0, label_map.array), label_map.grid)
        return read_label(label_map, self.label)

    def _from_dicom(self, image: Grid) -> Mask:
        from hccdata.ingest.dicom.datasets import opened
        from hccdata.ingest.dicom.headers import read_headers
        from hccdata.ingest.dicom.series import survey
        from hccdata.ingest.masks.dicom_seg import read_segment
        from hccdata.ingest.masks.rtstruct import read_structure

        found = survey(read_headers([str(file) for file in self.files]))
        if len(found.segmentations) == 1:
            [header] = found.segmentations
            segment = chosen([Segment(**one) for one in header["segments"]], self.label, self.besides)
            with opened(header["file"]) as dataset:
                read = read_segment if "SegmentSequence" in dataset else read_structure
                return read(dataset, segment.number, image)
        if found.segmentations or len(found.volumes) > 1:
            raise DataError("it holds several segmentations or series. Name the file or folder of one.")
        if not found.volumes:
            raise DataError(
                "it is no label map, .seg.nrrd, DICOM SEG, RTSTRUCT, Slicer box or ImageJ ROI"
                + found.why_no_volume()
            )
        return self._from_labels(found.volumes[0].source.read())
