"""The zone of transition: the band around a lesion's border in which its intensity gives way to the liver's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hccdata.errors import DataError
from hccdata.imaging.grid import Box
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.contour import Contour
from hccdata.segmentation.rays import Rays, gradient_of
from hccdata.workspace.zone import ZoneSettings

_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Zone(Mask):
    ray_share: float
    """The share of rays on which both minima were found."""


class _Band(NamedTuple):
    box: Box
    inside: np.ndarray
    is_found: np.ndarray
    """For each ray."""


def zone_of_transition(
    volume: Volume,
    lesion: Mask,
    liver: Mask | None = None,
    settings: ZoneSettings | None = None,
    all_slices: bool = False,
) -> Zone:
    """On the slice where the lesion is largest, or on each. Its outer side stays in the liver when one is given."""
    settings = settings or ZoneSettings()
    levels = range(lesion.box[0].start, lesion.box[0].stop) if all_slices else [lesion.largest_slice]
    bands = [_band(volume, piece, liver, settings) for level in levels for piece in _pieces(lesion, level)]
    is_found = np.concatenate([band.is_found for band in bands])
    ray_share = float(is_found.mean()) if is_found.size else 0.0
    if ray_share < settings.least_ray_share:
        raise DataError(
            f"the gradient has its minima on {ray_share:.0%} of the rays across the border, and a zone of "
            f"transition needs {settings.least_ray_share:.0%}. Check that the lesion shows on this scan and that "
            'the mask lies on it, or lower "least_ray_share" under "zone:".'
        )
    box = _surroundings(lesion, settings)
    inside = np.zeros([span.stop - span.start for span in box], bool)
    for band in bands:
        within = (
            slice(own.start - outer.start, own.stop - outer.start)
            for own, outer in zip(band.box, box, strict=True)
        )
        inside[*within] |= band.inside
    found = Mask.of(inside, lesion.grid, box)
    return Zone(found.inside, found.box, found.grid, ray_share)


def finite_pixels(volume: Volume, box: Box) -> np.ndarray:
    pixels = volume.array[box].astype(float)
    if not np.isfinite(pixels).all():
        raise DataError("the scan has voxels that are not numbers in or near the lesion. Fill them.")
    return pixels


def _pieces(lesion: Mask, level: int) -> Iterator[Mask]:
    """Holes are filled, since a necrotic core's edge is no border with the liver."""
    box = (slice(level, level + 1), *lesion.box[1:])
    labels, count = ndimage.label(ndimage.binary_fill_holes(lesion.to_array(box)[0]), _TOUCHING)
    return (Mask.of(labels[None] == label, lesion.grid, box) for label in range(1, count + 1))


def _surroundings(lesion: Mask, settings: ZoneSettings) -> Box:
    margin_mm = settings.dilation_mm + settings.reach_mm + 2 * settings.smoothing_mm
    return (lesion.box[0], *lesion.box_within(margin_mm)[1:])


def _band(volume: Volume, piece: Mask, liver: Mask | None, settings: ZoneSettings) -> _Band:
    box, spacing = _surroundings(piece, settings), np.array(volume.grid.spacing[1::-1])
    drawn = piece.to_array(box)[0]
    depth_mm = _depth_mm(drawn, spacing)
    plane = _windowed(finite_pixels(volume, box)[0], depth_mm, settings.dilation_mm)
    rays = Rays(gradient_of(plane, spacing, settings.smoothing_mm), spacing, settings)
    contour = Contour.around(drawn, spacing)
    border = rays.refined(contour, depth_mm)
    spans = rays.spans(border)
    # Where the scan cuts the lesion off there is no border to find.
    is_cut = ((contour.points < 0) | (contour.points > (np.array(drawn.shape) - 1) * spacing)).any(axis=1)
    is_cut = is_cut[contour.nearest(border.points)[0]]
    spans[is_cut] = np.nan
    inward, outward = (_joined(border, spans[..., side], settings.averaging_mm) for side in range(2))
    is_near = np.abs(depth_mm) < np.max([inward, outward]) + 2 * settings.dilation_mm + spacing.max()
    nearest, distance = border.nearest(np.argwhere(is_near) * spacing)
    inside, enclosed = np.zeros_like(drawn), drawn.copy()
    enclosed[is_near] = distance <= 0
    inside[is_near] = (-inward[nearest] <= distance) & (distance <= outward[nearest])
    if liver is not None:
        inside &= liver.to_array(box)[0] | drawn | enclosed
    # The border's own pixels keep the band closed, however narrow.
    inside |= enclosed & ~ndimage.binary_erosion(enclosed, _TOUCHING, border_value=1)
    inside[is_near] &= ~is_cut[nearest]
    return _Band(box, inside, np.isfinite(spans[~is_cut, :, 0]).ravel())


def _depth_mm(drawn: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Below the contour, which lies half a pixel short of the nearest centre on its other side."""
    within = ndimage.distance_transform_edt(np.pad(drawn, 1), spacing)[1:-1, 1:-1]
    return np.where(
        drawn, within - spacing.min() / 2, spacing.min() / 2 - ndimage.distance_transform_edt(~drawn, spacing)
    )


def _windowed(plane: np.ndarray, depth_mm: np.ndarray, dilation_mm: float) -> np.ndarray:
    """Darker in the lesion than around it, and with fat, lung and bone cut down so that their edges do not rule."""
    lesion, beyond = plane[depth_mm > 0], plane[(depth_mm < 0) & (depth_mm > -2 * dilation_mm)]
    own, around = np.median(lesion), np.median(beyond if beyond.size else lesion)
    margin = max(abs(own - around), np.subtract(*np.percentile(lesion, [97.5, 2.5])))
    return plane.clip(min(own, around) - margin, max(own, around) + margin) * (1 if own <= around else -1)


def _joined(border: Contour, spans: np.ndarray, averaging_mm: float) -> np.ndarray:
    """How far the band reaches from each point to one side. Points without a span take their neighbours'."""
    if not (known := np.flatnonzero(np.isfinite(spans).any(axis=1))).size:
        return np.zeros(len(spans))
    filled = np.interp(np.arange(len(spans)), known, np.nanmedian(spans[known], axis=1), period=len(spans))
    return border.averaged(filled.clip(0), averaging_mm)
