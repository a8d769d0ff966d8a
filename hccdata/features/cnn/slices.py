"""Cuts the box around a region into square pictures, whose three channels are the phases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from hccdata.errors import DataError
from hccdata.features.extractor import Scan
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

if TYPE_CHECKING:
    from hccdata.features.cnn.extractor import Params

CHANNELS = 3
LEAST_SHARE_COVERED = 0.5


def pictures_of(scans: Sequence[Scan], params: Params) -> np.ndarray:
    """Slice, row, column and channel, from 0 to 1. The last phase fills any channels that are left.

    The first phase that has the region gives the box. On a phase with a region of its own, the box moves as far as
    the region's centre has, since a patient never holds two breaths alike.
    """
    first = next(scan.region for scan in scans if scan.region)
    box = first.grid.cropped(first.box)
    phases = []
    for volume, region, _ in scans:
        shift = _centre(region) - _centre(first) if region and _is_drawn(region) else 0
        moved = replace(box, origin=tuple(np.add(box.origin, shift).tolist()))
        phases.append(_scaled(_sampled(volume, moved, params.slices, params.size), params))
    return np.stack(phases + phases[-1:] * (CHANNELS - len(phases)), axis=-1)


def _is_drawn(region: Mask) -> bool:
    """The middle of a whole scan says nothing of where the organs are."""
    return region.inside.shape != region.grid.shape or not region.inside.all()


def _centre(region: Mask) -> np.ndarray:
    counts = [region.inside.sum(axis=others) for others in ((0, 1), (0, 2), (1, 2))]
    indices = [np.average(np.arange(len(count)), weights=count) for count in counts]
    return region.grid.cropped(region.box).to_points(np.array(indices))


def _sampled(volume: Volume, box: Grid, slices: int, size: int) -> np.ndarray:
    """The middle planes of equal slabs, and NaN beyond the scan. A pixel that spans several voxels averages them."""
    across, down = (-(-voxels // size) for voxels in box.size[:2])
    samples = np.array([size * across, size * down, slices])
    step = box.size / samples
    sampled = sitk.Resample(
        volume.to_image(),
        size=samples.tolist(),
        interpolator=sitk.sitkLinear,
        outputOrigin=box.to_points((step - 1) / 2).tolist(),
        outputSpacing=(step * box.spacing).tolist(),
        outputDirection=box.direction,
        defaultPixelValue=np.nan,
        outputPixelType=sitk.sitkFloat32,
    )
    planes = sitk.GetArrayFromImage(sampled)
    return np.mean(
        [planes[:, row::down, column::across] for row in range(down) for column in range(across)], axis=0
    )


def _scaled(planes: np.ndarray, params: Params) -> np.ndarray:
    """What the scan does not cover is black."""
    covered = np.isfinite(planes)
    if covered.mean() < LEAST_SHARE_COVERED:
        raise DataError(
            f"one of the phases covers only {covered.mean():.0%} of the box. Check that the phases share their "
            "coordinates, or give each its own mask."
        )
    black, white = params.window or np.percentile(planes[covered], params.percentiles).tolist()
    scaled = np.where(covered, planes - black, 0).clip(0, white - black) / ((white - black) or 1)
    if np.ptp(scaled) == 0:
        raise DataError("the box shows a single shade of grey. Check the scan, and `window` if it is set.")
    return scaled
