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
from hccdata.imaging.grid import Grid, check_size
from hccdata.imaging.volume import Volume
from hccdata.ingest import nifti

if TYPE_CHECKING:
    import SimpleITK as sitk

# Headers round their directions, but never by this much.
_MAX_SHEAR_DEGREES = 0.2
VOLUME_ENDINGS = (*nifti.ENDINGS, ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr", ".img", ".img.gz")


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
    grid, parts = nifti.read_geometry(path) if _is_nifti(path) else _itk_geometry(path)
    axes = np.reshape(grid.direction, (3, 3))
    shear = np.degrees(np.arcsin(np.abs(np.triu(axes.T @ axes, 1)).max().clip(max=1)))
    if shear > _MAX_SHEAR_DEGREES:
        raise DataError(
            f"its axes are sheared by {shear:.1f}°, as by a gantry tilt. Resample it to right angles, "
            'as dcm2niix does in the file that it names "_Tilt".'
        )
    return grid, parts


def read_volume(path: Path, part: int | None = None) -> Volume:
    """The file's only volume or, of a 4D file, the one that `part` counts from 1."""
    grid, parts = read_geometry(path)
    if part is None and parts > 1:
        raise DataError(f"has 4 dimensions and holds {parts} volumes, where one is needed.")
    index = (part or 1) - 1
    if _is_nifti(path):
        return Volume(nifti.read_voxels(path, index), grid)
    image = read_itk_image(path)
    return Volume.of(image[:, :, :, index] if image.GetDimension() == 4 else image)


def read_itk_image(path: Path) -> sitk.Image:
    """With the file's metadata, and any number of values per voxel."""
    reader = open_header(path)
    with _explaining_itk_errors():
        return reader.Execute()


def as_volume(source: sitk.Image | str | PathLike[str]) -> Volume:
    if not isinstance(source, str | PathLike):
        return Volume.of(source)
    with about(source):
        return read_volume(Path(source))


def open_header(path: Path) -> sitk.ImageFileReader:
    import SimpleITK as sitk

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


def _is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(nifti.ENDINGS)


def _itk_geometry(path: Path) -> tuple[Grid, int]:
    reader = open_header(path)
    if reader.GetNumberOfComponents() != 1:
        raise DataError("has several values per voxel, as a colour image does. Save one value per voxel.")
    return Grid.of(reader), prod(reader.GetSize()[3:])


@contextmanager
def _explaining_itk_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        reason = re.sub(r'^.*ERROR: (\w+\(0x\w+\): )?| for "?/.*', "", str(error).strip().splitlines()[-1])
        raise DataError(
            f"cannot be read as NIfTI, NRRD or MetaImage ({reason.rstrip('.')}). Export or copy it again."
        ) from None
