"""Reads NIfTI, NRRD and MetaImage volumes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError, about

if TYPE_CHECKING:
    import SimpleITK as sitk

    from hccdata.imaging.grid import Grid
    from hccdata.imaging.volume import Volume

_NIFTI = (".nii", ".nii.gz")
VOLUME_ENDINGS = (*_NIFTI, ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", ".img", ".img.gz")


def is_volume_file(path: Path | str) -> bool:
    return str(path).lower().endswith(VOLUME_ENDINGS)


def files_of(path: Path) -> tuple[Path, ...]:
    """The file and, for a format that keeps its voxels apart from its header, the file that holds them."""
    if path.suffix.lower() in (".hdr", ".img"):
        return path, path.with_suffix(".img" if path.suffix.lower() == ".hdr" else ".hdr")
    if path.suffix.lower() in (".mhd", ".nhdr") and path.is_file():
        with path.open(errors="replace") as header:
            named = re.search(r"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", header.read(100_000), re.M)
        if named and named[1] != "LOCAL":
            return path, path.parent / named[1]
    return (path,)


def read_geometry(path: Path) -> tuple[Grid, int]:
    """The grid, and how many volumes the file holds on it. No voxel is read."""
    from hccdata.imaging.grid import Grid

    reader = _open(path)
    return Grid.of(reader), prod(reader.GetSize()[3:])


def read_volume(path: Path, part: int | None = None) -> Volume:
    """The file's only volume or, of a 4D file, the one that `part` counts from 1."""
    from hccdata.imaging.volume import Volume

    grid, parts = read_geometry(path)
    if part is None and parts > 1:
        raise DataError(f"has 4 dimensions and holds {parts} volumes, where one is needed.")
    index = (part or 1) - 1
    if path.name.lower().endswith(_NIFTI):
        return Volume(_nifti_voxels(path, grid, index), grid)
    image = read_itk_image(path)
    return Volume.of(image[:, :, :, index] if image.GetDimension() == 4 else image)


def read_itk_image(path: Path) -> sitk.Image:
    """With the file's metadata, and any number of values per voxel."""
    reader = open_header(path)
    with _explaining_itk_errors():
        return reader.Execute()


def as_volume(source: sitk.Image | str | PathLike[str]) -> Volume:
    from hccdata.imaging.volume import Volume

    if not isinstance(source, str | PathLike):
        return Volume.of(source)
    with about(source):
        return read_volume(Path(source))


def open_header(path: Path) -> sitk.ImageFileReader:
    import SimpleITK as sitk

    from hccdata.imaging.grid import check_size

    if not path.is_file():
        raise DataError("there is no such file.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    with _explaining_itk_errors():
        reader.ReadImageInformation()
    if reader.GetDimension() not in (3, 4):
        raise DataError(f"has {reader.GetDimension()} dimensions, where a volume has 3.")
    layers = reader.GetNumberOfComponents()
    check_size(reader.GetSize() + ((layers,) if layers > 1 else ()))
    return reader


def _open(path: Path) -> sitk.ImageFileReader:
    reader = open_header(path)
    if reader.GetNumberOfComponents() != 1:
        raise DataError("has several values per voxel, as a colour image does. Save one value per voxel.")
    return reader


def _nifti_voxels(path: Path, grid: Grid, index: int) -> np.ndarray:
    """ITK would read a truncated file without complaint, and turn NaN into 0."""
    import nibabel
    from isal import igzip, isal_zlib

    try:
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            header = nibabel.Nifti1Header.from_fileobj(stream, check=False)
            stored = nibabel.arrayproxy.ArrayProxy(stream, header, mmap=False)
            voxels = np.asarray(stored).T.reshape(-1, *grid.shape)[index]
            stream.read(1)  # At its end, a gzip stream tests its checksum.
    except (OSError, EOFError, isal_zlib.error):  # type: ignore[misc]
        raise DataError("the file is cut short or damaged. Export or copy it again.") from None
    is_rescaled = (stored.slope, stored.inter) != (1, 0) and stored.dtype.kind != "f"
    return voxels.astype(np.float32 if is_rescaled else stored.dtype.newbyteorder("="), copy=False)


@contextmanager
def _explaining_itk_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        reason = re.sub(r'^.*ERROR: (\w+\(0x\w+\): )?| for "?/.*', "", str(error).strip().splitlines()[-1])
        raise DataError(
            f"cannot be read as NIfTI, NRRD or MetaImage ({reason.rstrip('.')}). Export or copy it again."
        ) from None
