"""The Laplacian of Gaussian of a box, equal to ITK's recursive filter of the whole image at those voxels."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, prod

import numpy as np

from hccdata.imaging.grid import Box
from hccdata.imaging.mask import Mask
from hccdata.kernels.compile import kernel, summing_kernel

# Deriche's fit of a Gaussian and its second derivative by two damped waves: Re(sum of amplitude x exp(rate x t)).
_RATES = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])
_GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])
_CURVATURE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])

# Beyond this many sigmas the waves have decayed far below the precision of the float32 result.
_REACH_SIGMAS = 16
_LANES = 64


def fits(region: Mask, sigma_mm: float, axes: Sequence[int]) -> bool:
    """Whether the image is large enough for pyradiomics to filter it."""
    shape, spacing = region.grid.shape, region.grid.spacing[::-1]
    return all(shape[axis] >= max(4, ceil(sigma_mm / spacing[axis]) + 1) for axis in axes)


def of_box(array: np.ndarray, region: Mask, sigma_mm: float, axes: Sequence[int]) -> np.ndarray:
    """Scale-normalised, over the region's box. `axes` run x first: like ITK, each pass rounds to float32."""
    spacing = region.grid.spacing[::-1]
    reach = region.padded_box(tuple(ceil(_REACH_SIGMAS * sigma_mm / step) for step in spacing))
    kept: Box = tuple(
        slice(span.start - outer.start, span.stop - outer.start)
        for span, outer in zip(region.box, reach, strict=True)
    )
    block = np.array(array[reach], np.promote_types(array.dtype, np.float32), order="C")
    total = np.zeros(region.inside.shape, np.float32)
    for derived in axes:
        term = _filter(block, derived, kept[derived], _recursion(sigma_mm, spacing[derived], True))
        for axis in axes:
            if axis != derived:
                term = _filter(term, axis, kept[axis], _recursion(sigma_mm, spacing[axis], False))
        _add_scaled(total.ravel(), term.ravel(), 1 / spacing[derived] ** 2)
    return total


@lru_cache(256)
def _recursion(sigma_mm: float, step_mm: float, is_derivative: bool) -> np.ndarray:
    """Three rows of four weights: of inputs going forward, of inputs going back, and of earlier outputs."""
    poles = np.exp(_RATES * step_mm / sigma_mm)

    def area(amplitudes: np.ndarray) -> float:
        return float(np.sum(amplitudes * (1 + poles) / (1 - poles)).real)

    amplitudes = _GAUSSIAN / area(_GAUSSIAN)
    if is_derivative:
        # A constant must give 0, and a parabola its curvature.
        amplitudes = _CURVATURE - area(_CURVATURE) * amplitudes
        amplitudes *= sigma_mm**2 / np.sum(amplitudes * poles * (1 + poles) / (1 - poles) ** 3).real
    response = (poles ** np.arange(5)[:, None] @ amplitudes).real
    feedback = np.poly([*poles, *poles.conj()]).real
    forward, back = np.convolve(response[:4], feedback)[:4], np.convolve(response[1:], feedback)[:4]
    return np.array([forward, back, -feedback[1:]])


def _filter(block: np.ndarray, axis: int, kept: slice, weights: np.ndarray) -> np.ndarray:
    """Along one axis, of which only `kept` is returned."""
    shape = list(block.shape)
    shape[axis] = kept.stop - kept.start
    filtered = np.empty(shape, np.float32)
    if axis == 2:
        _filter_rows(block.reshape(-1, block.shape[2]), weights, kept.start, filtered.reshape(-1, shape[2]))
    else:
        planes = prod(shape[:axis])
        columns = block.reshape(planes, block.shape[axis], -1)
        _filter_columns(columns, weights, kept.start, filtered.reshape(planes, shape[axis], -1))
    return filtered


# A recursion cannot be vectorised along its line, so lines are copied side by side into a tile that fits the cache.
# Step s of a line is row s + 4 of the tile.


@kernel
def _filter_columns(planes: np.ndarray, weights: np.ndarray, first: int, filtered: np.ndarray) -> None:
    _, length, width = planes.shape
    tile, smooth = np.zeros((length + 8, _LANES)), np.empty((2, length + 8, _LANES))
    for plane in range(len(planes)):
        for start in range(0, width, _LANES):
            lanes = min(_LANES, width - start)
            for step in range(length):
                for lane in range(lanes):
                    tile[step + 4, lane] = planes[plane, step, np.uint64(start + lane)]
            _recurse(tile, weights, first + 4, first + 4 + filtered.shape[1], smooth)
            for step in range(filtered.shape[1]):
                row = np.uint64(first + 4 + step)
                for lane in range(lanes):
                    filtered[plane, step, np.uint64(start + lane)] = (
                        smooth[0, row, lane] + smooth[1, row, lane]
                    )


@kernel
def _filter_rows(rows: np.ndarray, weights: np.ndarray, first: int, filtered: np.ndarray) -> None:
    length = rows.shape[1]
    tile, smooth = np.zeros((length + 8, _LANES)), np.empty((2, length + 8, _LANES))
    last = len(rows) - 1
    for start in range(0, len(rows), _LANES):
        # Eight rows at a time fill a cache line of the tile. Spare lanes repeat the last row.
        for group in range(0, _LANES, 8):
            for step in range(length):
                for member in range(8):
                    tile[step + 4, np.uint64(group + member)] = rows[
                        np.uint64(min(start + group + member, last)), step
                    ]
        _recurse(tile, weights, first + 4, first + 4 + filtered.shape[1], smooth)
        for group in range(0, _LANES, 8):
            for step in range(filtered.shape[1]):
                row = np.uint64(first + 4 + step)
                for member in range(8):
                    lane = np.uint64(group + member)
                    filtered[np.uint64(min(start + group + member, last)), step] = (
                        smooth[0, row, lane] + smooth[1, row, lane]
                    )


@kernel
def _recurse(tile: np.ndarray, weights: np.ndarray, start: int, stop: int, smooth: np.ndarray) -> None:
    """The forward and backward halves of the filter, for rows `start` to `stop`. Beyond its ends, a line repeats its edge."""
    end = len(tile) - 4
    forward_gain = weights[0].sum() / (1 - weights[2].sum())
    back_gain = weights[1].sum() / (1 - weights[2].sum())
    for beyond in range(4):
        for lane in range(_LANES):
            tile[beyond, lane], tile[end + beyond, lane] = tile[4, lane], tile[end - 1, lane]
            smooth[0, beyond, lane] = tile[4, lane] * forward_gain
            smooth[1, end + beyond, lane] = tile[end - 1, lane] * back_gain
    _sweep_forward(tile.ravel(), weights, stop, smooth[0].ravel())
    _sweep_back(tile.ravel(), weights, start, smooth[1].ravel())


# The sweeps run over the flattened tile: with rows a constant apart, the compiler can see that lanes are independent.


@summing_kernel
def _sweep_forward(tile: np.ndarray, weights: np.ndarray, stop: int, outputs: np.ndarray) -> None:
    of_inputs, of_outputs = _four(weights[0]), _four(weights[2])
    for cell in range(4 * _LANES, stop * _LANES):
        total = 0.0
        for lag in range(4):
            total += of_inputs[lag] * tile[np.uint64(cell - lag * _LANES)]
            total += of_outputs[lag] * outputs[np.uint64(cell - (lag + 1) * _LANES)]
        outputs[np.uint64(cell)] = total


@summing_kernel
def _sweep_back(tile: np.ndarray, weights: np.ndarray, start: int, outputs: np.ndarray) -> None:
    of_inputs, of_outputs = _four(weights[1]), _four(weights[2])
    for cell in range(len(tile) - 4 * _LANES - 1, start * _LANES - 1, -1):
        total = 0.0
        for lag in range(4):
            later = np.uint64(cell + (lag + 1) * _LANES)
            total += of_inputs[lag] * tile[later] + of_outputs[lag] * outputs[later]
        outputs[np.uint64(cell)] = total


@kernel
def _four(weights: np.ndarray) -> tuple[float, float, float, float]:
    """As a tuple, they stay in registers."""
    return weights[0], weights[1], weights[2], weights[3]


@kernel
def _add_scaled(total: np.ndarray, term: np.ndarray, scale: float) -> None:
    for voxel in range(len(total)):
        total[voxel] += term[voxel] * scale
