"""The Laplacian of Gaussian of a box, equal to ITK's recursive filter of the whole image at those voxels."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, prod

import numpy as np

from hccdata.features.radiomics.kernel import kernel, summing_kernel
from hccdata.imaging.grid import Box
from hccdata.imaging.mask import Mask

# Deriche's fit of a Gaussian and its second derivative by two damped waves: Re(sum of amplitude x exp(rate x t)).
_RATES = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])
_GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])
_CURVATURE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])

# Beyond this many sigmas the waves have decayed far below the precision of the float32 result.
_REACH_SIGMAS = 16
_LANES = 128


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


@kernel
def _filter_columns(planes: np.ndarray, weights: np.ndarray, first: int, filtered: np.ndarray) -> None:
    _, length, width = planes.shape
    tile, forward, back = np.zeros((3, length + 8, _LANES))
    for plane in range(len(planes)):
        for start in range(0, width, _LANES):
            lanes = min(_LANES, width - start)
            for step in range(length):
                source = planes[plane, step, start:]
                for lane in range(lanes):
                    tile[step + 4, lane] = source[lane]
            _recurse(tile, weights, first, filtered.shape[1], forward, back)
            for step in range(filtered.shape[1]):
                target, row = filtered[plane, step, start:], np.uint64(first + step + 4)
                for lane in range(lanes):
                    target[lane] = forward[row, lane] + back[row, lane]


@kernel
def _filter_rows(rows: np.ndarray, weights: np.ndarray, first: int, filtered: np.ndarray) -> None:
    tile, forward, back = np.zeros((3, rows.shape[1] + 8, _LANES))
    for start in range(0, len(rows), _LANES):
        source, target = rows[start : start + _LANES], filtered[start : start + _LANES]
        for step in range(rows.shape[1]):
            for lane in range(len(source)):
                tile[step + 4, lane] = source[lane, step]
        _recurse(tile, weights, first, filtered.shape[1], forward, back)
        for step in range(filtered.shape[1]):
            row = np.uint64(first + step + 4)
            for lane in range(len(target)):
                target[lane, step] = forward[row, lane] + back[row, lane]


@kernel
def _recurse(
    tile: np.ndarray, weights: np.ndarray, first: int, count: int, forward: np.ndarray, back: np.ndarray
) -> None:
    """Both halves of the filter, as far as the kept rows need. The four rows at each end repeat the edge."""
    last = len(tile) - 5
    forward_gain, back_gain = (
        weights[0].sum() / (1 - weights[2].sum()),
        weights[1].sum() / (1 - weights[2].sum()),
    )
    for beyond in range(1, 5):
        for lane in range(_LANES):
            tile[4 - beyond, lane], forward[4 - beyond, lane] = tile[4, lane], tile[4, lane] * forward_gain
            tile[last + beyond, lane] = tile[last, lane]
            back[last + beyond, lane] = tile[last, lane] * back_gain
    _sweep(tile, weights[0], weights[2], 4, first + count + 4, 1, forward)
    _sweep(tile, weights[1], weights[2], last, first + 3, -1, back)


@summing_kernel
def _sweep(
    tile: np.ndarray,
    of_inputs: np.ndarray,
    of_outputs: np.ndarray,
    start: int,
    stop: int,
    way: int,
    outputs: np.ndarray,
) -> None:
    input_weights = (of_inputs[0], of_inputs[1], of_inputs[2], of_inputs[3])
    output_weights = (of_outputs[0], of_outputs[1], of_outputs[2], of_outputs[3])
    for row in range(start, stop, way):
        # The voxel itself counts only on the way forward.
        nearest = row if way > 0 else row + 1
        for lane in range(_LANES):
            total = 0.0
            for lag in range(4):
                total += input_weights[lag] * tile[nearest - lag * way, lane]
                total += output_weights[lag] * outputs[row - (lag + 1) * way, lane]
            outputs[row, lane] = total


@kernel
def _add_scaled(total: np.ndarray, term: np.ndarray, scale: float) -> None:
    for voxel in range(len(total)):
        total[voxel] += term[voxel] * scale
