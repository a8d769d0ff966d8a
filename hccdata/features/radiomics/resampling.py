"""`resampledPixelSpacing`: a region and its surroundings on a new grid, anchored at the scan's corner."""

from dataclasses import replace
from math import prod

import numpy as np
import SimpleITK as sitk

from hccdata.errors import DataError
from hccdata.features.radiomics.normalisation import Rescaling
from hccdata.features.radiomics.params import Setting
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

MAX_VOXELS = 2**28

# A cubic B-spline's coefficients feel a voxel at distance k by this number to the power k: 4e-12 at the reach.
_POLE = np.sqrt(3) - 2
_REACH = 20
_PLANES = 4


def spacing_for(region: Mask, setting: Setting) -> tuple[float, ...]:
    """An axis keeps its spacing where 0 is asked for, or where the region is one voxel thick."""
    if not (setting.resampledPixelSpacing and setting.interpolator):
        return region.grid.spacing
    asked = zip(setting.resampledPixelSpacing, region.grid.spacing, region.inside.shape[::-1], strict=True)
    return tuple(new if new and extent > 1 else old for new, old, extent in asked)


def resample(volume: Volume, region: Mask, setting: Setting, rescale: Rescaling) -> tuple[Volume, Mask]:
    """The region's box and `padDistance` new voxels around it."""
    grid, positions = _target(region, np.array(spacing_for(region, setting)), setting.padDistance)
    inside = _nearest(region, grid, positions)
    if not inside.any():
        raise DataError(
            "no voxel of the mask is left after resampling. Choose a finer resampledPixelSpacing."
        )
    array = _b_spline(volume.array, positions, rescale) if setting.interpolator == "sitkBSpline" else None
    if array is None:
        array = _by_itk(volume.grid.image_of(rescale(volume.array)), grid, str(setting.interpolator))
    return Volume(array, grid), Mask.of(inside, grid)


def _target(region: Mask, spacing: np.ndarray, padding: int) -> tuple[Grid, list[np.ndarray]]:
    """The new grid, and the positions of its voxels along z, y and x in voxels of the old one."""
    old = np.array(region.grid.spacing)
    ratio = old / spacing
    starts, stops = np.array([(span.start, span.stop) for span in region.box[::-1]]).T - 0.5
    first = np.maximum(np.floor(starts * ratio - padding), 0)
    last = np.minimum(np.ceil(stops * ratio + padding), np.ceil(region.grid.size * ratio) - 1)
    size = tuple(int(length) for length in last - first + 1)
    if prod(size) > MAX_VOXELS:
        raise DataError(
            f"resampling would give the region {prod(size):,} voxels, over the limit of {MAX_VOXELS:,}. "
            "Choose a coarser resampledPixelSpacing, in millimetres."
        )
    corner = 0.5 * (spacing - old) / old + first / ratio
    # ITK's own arithmetic, because the last bit of the origin settles ties between two nearest voxels.
    origin = region.grid.image_of(np.zeros((1, 1, 1))).TransformContinuousIndexToPhysicalPoint(
        corner.tolist()
    )
    positions = [corner[axis] + np.arange(size[axis]) / ratio[axis] for axis in (2, 1, 0)]
    return replace(region.grid, size=size, spacing=tuple(spacing.tolist()), origin=origin), positions


def _nearest(region: Mask, grid: Grid, positions: list[np.ndarray]) -> np.ndarray:
    if any(np.abs(along % 1 - 0.5).min() < 1e-9 for along in positions):
        from_corner = tuple(slice(0, span.stop) for span in region.box)
        image = region.grid.image_of(region.to_array(from_corner).view(np.uint8))
        return _by_itk(image, grid, "sitkNearestNeighbor").view(bool)
    inside = np.pad(region.inside, 1)
    for axis, (along, span) in enumerate(zip(positions, region.box, strict=True)):
        inside = inside.take(np.rint(along).astype(int) - span.start + 1, axis, mode="clip")
    return inside


def _b_spline(array: np.ndarray, positions: list[np.ndarray], rescale: Rescaling) -> np.ndarray | None:
    """Three small matrix products in place of ITK's pass over the whole scan, in the scan's pixel type.

    None where the result hangs on the last bit, so that only ITK itself can give ITK's answer: at a sample on
    the scan's very edge, or at a whole number about to be truncated.
    """
    if any(
        abs(along[-1] + 0.5 - length) < 1e-9 for along, length in zip(positions, array.shape, strict=True)
    ):
        return None
    spans, matrices = zip(*map(_spline_matrix, positions, array.shape), strict=True)
    # A few planes at a time, the float64 copies stay small enough to be reused from the cache.
    block, along_x = array[spans], np.ascontiguousarray(matrices[2].T)
    planes = np.empty((len(block), len(positions[1]), len(positions[2])))
    for start in range(0, len(block), _PLANES):
        slab = rescale(block[start : start + _PLANES]).astype(np.float64, "C")
        rows = slab.reshape(-1, slab.shape[2]) @ along_x
        np.matmul(matrices[1], rows.reshape(*slab.shape[:2], -1), out=planes[start : start + _PLANES])
    smooth = np.tensordot(matrices[0], planes, 1)
    pixel_type = rescale(array[:0]).dtype
    if pixel_type.kind == "f":
        return smooth.astype(pixel_type, copy=False)
    nearest = np.rint(smooth)
    if nearest[np.abs(smooth - nearest) < 1e-9].any():
        return None
    limits = np.iinfo(pixel_type)
    return smooth.clip(limits.min, limits.max).astype(pixel_type)


def _spline_matrix(positions: np.ndarray, length: int) -> tuple[slice, np.ndarray]:
    """The voxels that matter along an axis, and their weights at each position. The scan's edges mirror."""
    taps = np.arange(-_REACH, _REACH + 2)
    voxels = np.floor(positions).astype(int)[:, None] + taps
    gaps = np.abs((positions % 1)[:, None] - np.arange(-1, 3))
    basis = (np.maximum(2 - gaps, 0) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
    weights = basis @ (np.sqrt(3) * _POLE ** np.abs(np.arange(-1, 3)[:, None] - taps))
    weights /= weights.sum(axis=1, keepdims=True)
    weights[positions > length - 0.5] = 0
    period = max(2 * length - 2, 1)
    voxels = np.minimum(voxels % period, -voxels % period)
    span = slice(int(voxels.min()), int(voxels.max()) + 1)
    width = span.stop - span.start
    cells = np.arange(len(positions))[:, None] * width + voxels - span.start
    return span, np.bincount(cells.ravel(), weights.ravel(), len(positions) * width).reshape(-1, width)


def _by_itk(image: sitk.Image, grid: Grid, interpolator: str) -> np.ndarray:
    resampled = sitk.Resample(
        image,
        grid.size,
        sitk.Transform(),
        getattr(sitk, interpolator),
        grid.origin,
        grid.spacing,
        grid.direction,
    )
    return sitk.GetArrayFromImage(resampled)
