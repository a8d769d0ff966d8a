"""Follows a lesion from one phase to another by rigid registration of the tissue around it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hccdata.errors import DataError
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

# The liver moves with breathing while the spine does not, so only the lesion's surroundings are matched.
SURROUNDINGS_MM = 40.0
MAX_SHIFT_MM = 40.0
_FINEST_MM = 2.0
_BREATH_STEP_MM = 5.0


def register(source: Volume, lesion: Mask, target: Volume) -> sitk.Euler3DTransform:
    """The motion that takes points around the lesion to where they are in `target`."""
    import SimpleITK as sitk

    fixed, moving = (
        _around(source, lesion, SURROUNDINGS_MM),
        _around(target, lesion, SURROUNDINGS_MM + MAX_SHIFT_MM),
    )
    method = sitk.ImageRegistrationMethod()
    # Mutual information, since contrast changes between phases. On every voxel and one thread, it is repeatable.
    method.SetMetricAsMattesMutualInformation(32)
    method.SetNumberOfWorkUnits(1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 150, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    shrinks = [factor for factor in (4, 2) if min(fixed.GetSize()) >= 4 * factor] + [1]
    method.SetShrinkFactorsPerLevel(shrinks)
    method.SetSmoothingSigmasPerLevel([_FINEST_MM * (factor - 1) for factor in shrinks])
    motion = sitk.Euler3DTransform(_centre_of(lesion).tolist(), 0, 0, 0, _best_breath(method, fixed, moving))
    method.SetInitialTransform(motion, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:
        raise DataError(
            "the phases overlap too little around the lesion to be registered. Draw the mask here."
        ) from None
    if (shift := shift_mm(motion)) > MAX_SHIFT_MM:
        raise DataError(
            f"registration moves the lesion by {shift:.0f} mm, more than breathing does. Draw the mask here."
        )
    return motion


def _best_breath(
    method: sitk.ImageRegistrationMethod, fixed: sitk.Image, moving: sitk.Image
) -> tuple[float, ...]:
    """Where to start. From no shift, the descent loses a liver that has moved 30 mm towards head or feet."""
    import SimpleITK as sitk

    coarse = [
        sitk.BinShrink(image, [2 if length >= 8 else 1 for length in image.GetSize()])
        for image in (fixed, moving)
    ]

    def mismatch(shift: tuple[float, ...]) -> float:
        method.SetInitialTransform(sitk.TranslationTransform(3, shift))
        try:
            return method.MetricEvaluate(*coarse)
        except RuntimeError:  # Nothing overlaps.
            return np.inf

    # On a thin slab, a large shift would leave too little to compare.
    reach = min(MAX_SHIFT_MM, float(np.ptp(_corners(fixed)[:, 2])) / 3) // _BREATH_STEP_MM
    return min(
        ((0.0, 0.0, step * _BREATH_STEP_MM) for step in np.arange(-reach, reach + 1).tolist()), key=mismatch
    )


def _corners(image: sitk.Image) -> np.ndarray:
    grid = Grid.of(image)
    return grid.to_points(grid.corners())


def shift_mm(motion: sitk.Euler3DTransform) -> float:
    return float(np.linalg.norm(motion.GetTranslation()))


def moved(mask: Mask, motion: sitk.Euler3DTransform) -> Mask:
    """The same voxels, on a grid that has made the motion."""
    direction = np.reshape(motion.GetMatrix(), (3, 3)) @ np.reshape(mask.grid.direction, (3, 3))
    grid = replace(
        mask.grid, origin=motion.TransformPoint(mask.grid.origin), direction=tuple(direction.ravel().tolist())
    )
    return Mask(mask.inside, mask.box, grid)


def clipped_to(mask: Mask, grid: Grid) -> Mask:
    """What `grid` covers of the mask: a phase may stop short of the liver's edge, as it may not of a lesion's."""
    import SimpleITK as sitk

    part = mask.grid.cropped(mask.box).image_of(mask.inside.view(np.uint8))
    covered = sitk.Resample(
        part, grid.image_of(np.zeros(grid.shape, np.uint8)), interpolator=sitk.sitkNearestNeighbor
    )
    return Mask.of(Volume.of(covered).array > 0, grid)


def _centre_of(mask: Mask) -> np.ndarray:
    part = mask.grid.cropped(mask.box)
    return part.to_points(np.argwhere(mask.inside).mean(axis=0)[::-1])


def _around(volume: Volume, lesion: Mask, margin_mm: float) -> sitk.Image:
    import SimpleITK as sitk

    part = lesion.grid.cropped(lesion.box)
    corners, margin = (
        volume.grid.to_indices(part.to_points(part.corners())),
        margin_mm / np.array(volume.grid.spacing),
    )
    starts = np.maximum(corners.min(axis=0) - margin, 0).astype(int)
    stops = np.minimum(corners.max(axis=0) + margin + 1, volume.grid.size).astype(int)
    if (stops - starts < 4).any():
        raise DataError(
            "the phase does not cover the lesion, or has its own coordinates. Draw the mask here."
        )
    near = volume.cropped(tuple(map(slice, starts.tolist(), stops.tolist()))[::-1])
    factors = np.clip(_FINEST_MM // np.array(near.grid.spacing), 1, (stops - starts) // 4).astype(int)
    return sitk.BinShrink(near.grid.image_of(np.nan_to_num(near.array.astype(np.float32))), factors.tolist())
