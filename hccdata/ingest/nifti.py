"""Reads NIfTI with nibabel. ITK lacks NIfTI-2, refuses rounded directions, and overlooks a truncated file."""

from __future__ import annotations

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid, check_size

ENDINGS = (".nii", ".nii.gz")
_RAS_TO_LPS = np.array([[-1], [-1], [1]])
# By the low three bits of xyzt_units. Any other code means millimetres.
_MILLIMETRES_IN = {1: 1000, 3: 0.001}
_SCANNER_SPACE = 1


def read_geometry(path: Path) -> tuple[Grid, int]:
    image = _open(path)
    header, shape = image.header, image.shape
    if len(shape) < 3 or prod(shape[4:]) > 1:
        raise DataError(f"has {len(shape)} dimensions, where a volume has 3.")
    if header.get_data_dtype().kind not in "iuf":
        raise DataError("has several values per voxel, as a colour image does. Save one value per voxel.")
    check_size(shape)
    placement, spacing = _placement(header), header["pixdim"][1:4].astype(float)
    lengths = np.linalg.norm(placement[:, :3], axis=0)
    if not np.allclose(lengths, spacing, rtol=0.01, atol=0):
        sizes = [" × ".join(f"{one:.4g}" for one in size) for size in (spacing, lengths)]
        raise DataError(
            f"its header gives two voxel sizes: {sizes[0]} (pixdim) and {sizes[1]} (sform). "
            "Convert it again, or save it with the right one in both."
        )
    scale = _MILLIMETRES_IN.get(int(header["xyzt_units"]) & 7, 1)
    grid = Grid(
        size=shape[:3],
        spacing=tuple((spacing * scale).tolist()),
        origin=tuple((placement[:, 3] * scale).tolist()),
        direction=tuple((placement[:, :3] / lengths).ravel().tolist()),
    )
    return grid, prod(shape[3:])


def read_voxels(path: Path, index: int) -> np.ndarray:
    """Of the volume that `index` counts from 0."""
    from isal import igzip, isal_zlib
    from nibabel.arrayproxy import ArrayProxy

    stored = _open(path).dataobj
    layout = (stored.shape, stored.dtype, stored.offset, stored.slope, stored.inter)
    try:
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            volumes = np.asarray(ArrayProxy(stream, layout, mmap=False)).T
            stream.read(1)  # At its end, a gzip stream tests its checksum.
    except (OSError, EOFError, isal_zlib.error):  # type: ignore[misc]
        raise DataError("the file is cut short or damaged. Export or copy it again.") from None
    is_rescaled = (stored.slope, stored.inter) != (1, 0) and stored.dtype.kind != "f"
    voxels = volumes.reshape(-1, *stored.shape[2::-1])[index]
    return voxels.astype(np.float32 if is_rescaled else stored.dtype.newbyteorder("="), copy=False)


def _open(path: Path) -> Any:
    import zlib

    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    if not path.is_file():
        raise DataError("there is no such file.")
    # Real files round their quaternion further than nibabel allows by default.
    nibabel.Nifti1Header.quaternion_threshold = -1e-6  # type: ignore[assignment]
    try:
        return nibabel.load(path)
    except (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error):
        raise DataError(
            "cannot be read as NIfTI. Check that it ends in .gz only if it is compressed, or copy it again."
        ) from None


def _placement(header: Any) -> np.ndarray:
    """Steps and origin in LPS, chosen as ITK does, so that a mask lies where Slicer and ITK-SNAP showed it."""
    qform, sform = header["qform_code"], header["sform_code"]
    if not (qform or sform):
        return np.eye(3, 4) * header["pixdim"][1:5]
    is_by_sform = not qform or sform == _SCANNER_SPACE
    # Adding 0 turns -0.0 into 0.0.
    return np.asarray((header.get_sform() if is_by_sform else header.get_qform())[:3] * _RAS_TO_LPS + 0.0)
