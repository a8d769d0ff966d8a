"""Decodes a stack of DICOM slices, in the units that their rescale gives."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hccdata.errors import DataError, about
from hccdata.imaging.volume import Volume, in_canonical_type
from hccdata.ingest.dicom.datasets import DAMAGED, frame_attributes, opened
from hccdata.ingest.dicom.stacks import Stack


def read_stack(files: Sequence[Path], stack: Stack) -> Volume:
    levels_by_file: dict[int, dict[int, int]] = defaultdict(dict)
    for level, (file, frame) in enumerate(stack.slices):
        levels_by_file[file][frame] = level
    voxels = np.zeros(stack.grid.shape, np.int16)
    for file, levels in levels_by_file.items():
        with about(files[file]):
            for level, plane in zip(levels.values(), _planes(files[file], list(levels)), strict=True):
                if plane.shape != voxels.shape[1:]:
                    raise DataError(DAMAGED)
                if not np.can_cast(plane.dtype, voxels.dtype):
                    voxels = voxels.astype(np.promote_types(plane.dtype, voxels.dtype))
                voxels[level] = plane
    return Volume(voxels, stack.grid)


def _planes(path: Path, frames: list[int]) -> list[np.ndarray]:
    from pydicom.pixels import pixel_array
    from pydicom.uid import JPEGTransferSyntaxes

    with opened(path) as dataset:
        # Some exports write a slope of 0 for none.
        rescales = [
            (float(frame.get("RescaleSlope", 1)) or 1, float(frame.get("RescaleIntercept", 0)))
            for frame in frame_attributes(dataset, ("RescaleSlope", "RescaleIntercept"))
        ]
        shape = (-1, dataset.Rows, dataset.Columns)
        if dataset.file_meta.TransferSyntaxUID in JPEGTransferSyntaxes:
            rescaled = _jpeg_frames(path, rescales).reshape(shape)
            return [in_canonical_type(rescaled[frame]) for frame in frames]
        stored = pixel_array(dataset).reshape(shape)
        return [in_canonical_type(_rescaled(stored[frame], *rescales[frame])) for frame in frames]


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    if slope == 1 and intercept.is_integer() and stored.dtype.kind in "iu":
        # The usual CT slice never leaves 16 bits, which spares it three passes in a wider type.
        extremes = np.array([stored.min(), stored.max()], float)
        if np.abs([*extremes, *extremes + intercept, intercept]).max() < 2**15:
            return stored.astype(np.int16, copy=False) + np.int16(intercept)
    return stored * np.float64(slope) + intercept


def _jpeg_frames(path: Path, rescales: list[tuple[float, float]]) -> np.ndarray:
    """pydicom has no decoder of its own for lossless JPEG. ITK has, and applies one rescale to all frames."""
    import SimpleITK as sitk

    if len(set(rescales)) > 1:
        raise DataError(
            "its frames are JPEG-compressed and each has its own rescale. Export it uncompressed."
        )
    return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
