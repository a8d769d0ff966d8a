"""The undecimated wavelet transform of a box, equal to that of the whole image at those voxels."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import prod

import numpy as np

from hccdata.features.radiomics.params import Setting
from hccdata.imaging.grid import Box
from hccdata.kernels.compile import kernel


def bands(array: np.ndarray, box: Box, setting: Setting) -> Iterator[np.ndarray]:
    """Over `box`: the details of each level, then the last approximation.

    As in pyradiomics, each level applies the same undilated filters to the approximation before it.
    """
    # Rounding decides the bin of a flat area's near-zero details, so the precision must be PyWavelets'.
    precision = np.float32 if array.dtype == np.float32 else np.float64
    filters = _filters(setting.wavelet, np.dtype(precision))
    axes = [axis for axis in (2, 1, 0) if axis != setting.flat_axis]
    levels, before, after = (
        setting.start_level + setting.level,
        len(filters[0]) // 2 - 1,
        len(filters[0]) // 2,
    )
    approximation = _with_halo(array, box, axes, before * levels, after * levels).astype(precision, order="C")
    for levels_left in reversed(range(levels)):
        decomposition = _decompose(approximation, filters, axes)
        approximation = next(decomposition)
        if levels_left < setting.level:
            halo = slice(before * levels_left, -after * levels_left or None)
            inner = tuple(halo if axis in axes else slice(None) for axis in range(3))
            yield from (detail[inner] for detail in decomposition)
    yield approximation


def _decompose(block: np.ndarray, filters: Sequence[np.ndarray], axes: Sequence[int]) -> Iterator[np.ndarray]:
    """Low before high along each axis. Bands share the passes along their first axes."""
    for taps in filters:
        filtered = _convolve(block, taps, axes[0])
        yield from _decompose(filtered, filters, axes[1:]) if axes[1:] else [filtered]


@cache
def _filters(wavelet: str, precision: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Read off an impulse, because PyWavelets' float32 taps are not its float64 ones rounded."""
    import pywt

    taps = pywt.Wavelet(wavelet).dec_len
    impulse = np.zeros(taps, precision)
    impulse[taps // 2] = 1
    [(low, high)] = pywt.swt(impulse, wavelet, level=1)
    return low, high


def _with_halo(array: np.ndarray, box: Box, axes: Sequence[int], before: int, after: int) -> np.ndarray:
    """The box and what the filters reach around it. The image repeats, after padding to an even size."""
    spans = [
        slice(span.start - before, span.stop + after) if axis in axes else span
        for axis, span in enumerate(box)
    ]
    wrapping = [axis for axis in axes if spans[axis].start < 0 or spans[axis].stop > array.shape[axis]]
    block = array[tuple(slice(None) if axis in wrapping else span for axis, span in enumerate(spans))]
    for axis in wrapping:
        length = array.shape[axis]
        block = block.take(
            np.arange(spans[axis].start, spans[axis].stop) % (length + length % 2) % length, axis
        )
    return block


def _convolve(block: np.ndarray, taps: np.ndarray, axis: int) -> np.ndarray:
    """The voxels at which the filter fits wholly inside the block."""
    shape = list(block.shape)
    shape[axis] -= len(taps) - 1
    lines = prod(shape[:axis])
    filtered = np.empty(shape, block.dtype)
    _convolve_lines(block.reshape(lines, -1), taps, prod(shape[axis + 1 :]), filtered.reshape(lines, -1))
    return filtered


@kernel
def _convolve_lines(lines: np.ndarray, taps: np.ndarray, stride: int, filtered: np.ndarray) -> None:
    # Taps come in even numbers. Adding two at a time to a stretch that fits the cache vectorises, and
    # keeps the order of the sum.
    for line in range(len(lines)):
        for start in range(0, filtered.shape[1], 2048):
            total = filtered[line, start : start + 2048]
            total[:] = 0
            for tap in range(0, len(taps), 2):
                first = lines[line, start + (len(taps) - 1 - tap) * stride :]
                second = lines[line, start + (len(taps) - 2 - tap) * stride :]
                first_weight, second_weight = taps[tap], taps[tap + 1]
                for voxel in range(len(total)):
                    total[voxel] = total[voxel] + first_weight * first[voxel] + second_weight * second[voxel]
