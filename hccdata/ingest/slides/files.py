"""Which files make up a slide. No pixel is read."""

import re
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from hccdata.errors import DataError
from hccdata.ingest.folders import files_under

FINEST_MICRONS, COARSEST_MICRONS = 0.05, 2.0
CREDIBLE_MICRONS = f"the {FINEST_MICRONS:g} to {COARSEST_MICRONS:g} µm of a microscope"
SLIDE_ENDINGS = (
    *(".svs", ".ndpi", ".scn", ".mrxs", ".bif", ".vms", ".vmu", ".svslide", ".czi", ".qptiff"),
    # OpenSlide reads none of these, and their owners should hear so.
    *(".vsi", ".isyntax", ".i2syntax", ".kfb", ".sdpc"),
)
_WHOLE_SLIDE_IMAGE = "1.2.840.10008.5.1.4.1.1.77.1.6"


def is_credible(microns_per_pixel: float) -> bool:
    """Programs that know no pixel size write that of a screen or printer, such as 72 dots per inch."""
    return FINEST_MICRONS <= microns_per_pixel <= COARSEST_MICRONS


class SlideFiles:
    """Remembers the folders that it has looked through."""

    def __init__(self) -> None:
        self._series: dict[Path, list[list[Path]]] = {}

    def of(self, path: Path) -> list[Path]:
        """The first is the one to open."""
        if path.is_dir():
            if len(series := self.dicom_slides(path)) != 1:
                raise DataError(f"the folder holds {len(series)} DICOM slides. List each slide's own file.")
            return series[0]
        match path.suffix.lower():
            case ".mrxs":
                return [path, *map(Path, files_under(path.with_suffix("")))]
            case ".vms" | ".vmu":
                return [path, *sorted(_named_in(path))]
        if _dicom_series(path):
            return next((files for files in self.dicom_slides(path.parent) if path in files), [path])
        return [path]

    def dicom_slides(self, folder: Path) -> list[list[Path]]:
        """Each level of such a slide is a file, and OpenSlide finds the others beside the one that it is given."""
        if folder not in self._series:
            by_series = defaultdict(list)
            for file in sorted(folder.glob("[!.]*")):
                by_series[_dicom_series(file)].append(file)
            self._series[folder] = [files for series, files in by_series.items() if series]
        return self._series[folder]


def _named_in(index: Path) -> set[Path]:
    with suppress(OSError), index.open(errors="replace") as file:
        return {index.parent / name.strip() for name in re.findall(r"File[^=\n]*=(.+)", file.read(10**6))}
    return set()


def _dicom_series(path: Path) -> str | None:
    # Whatever is wrong with a file is reported once it is opened as a slide.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        if file.read(132).endswith(b"DICM"):
            from pydicom.filereader import read_partial

            file.seek(0)
            header = read_partial(file, stop_when=lambda tag, *_: tag.group > 0x20)
            return str(header.SeriesInstanceUID) if header.SOPClassUID == _WHOLE_SLIDE_IMAGE else None
    return None
