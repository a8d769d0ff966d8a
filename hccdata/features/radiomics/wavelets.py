"""The undecimated wavelet transform of a box, equal to that of the whole image at those voxels."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from hccdata.features.radiomics.kernel import kernel
from hccdata.imaging.grid import Box


def bands(array: np.ndarray, box: Box, wavelet: str) -> Iterator[tuple[str, np.ndarray]]:
    """The eight bands over `box`, named x first. The bands share their passes along x and y."""
    # Rounding decides the bin of a flat area's near-zero details, so the precision must be PyWavelets'.
    precision = np.float32 if array.dtype == np.float32 else np.float64
    filters = _filters(wavelet, np.dtype(precision))
    block = _with_halo(array, box, len(filters["L"])).astype(precision, order="C")
    for x_band, x_taps in filters.items():
        along_x = _convolve(block, x_taps, axis=2)
        for y_band, y_taps in filters.items():
            along_y = _convolve(along_x, y_taps, axis=1)
            for z_band, z_taps in filters.items():
                yield x_band + y_band + z_band, _convolve(along_y, z_taps, axis=0)


@cache
def _filters(wavelet: str, precision: np.dtype) -> dict[str, np.ndarray]:
    """Read off an impulse, because PyWavelets' float32 taps are not its float64 ones rounded."""
    import pywt

    taps = pywt.Wavelet(wavelet).dec_len
    impulse = np.zeros(taps, precision)
    impulse[taps // 2] = 1
    [(low, high)] = pywt.swt(impulse, wavelet, level=1)
    return {"L": low, "H": high}


def _with_halo(array: np.ndarray, box: Box, taps: int) -> np.ndarray:
    """The box and what the filter reaches around it. The image repeats, after padding to an even size."""
    for axis, (span, length) in enumerate(zip(box, array.shape, strict=True)):
        start, stop = span.start - (taps // 2 - 1), span.stop + taps // 2
        wrapped = np.arange(start, stop) % (length + length % 2) % length
        array = array[
            (slice(None),) * axis + (slice(start, stop) if start >= 0 and stop <= length else wrapped,)
        ]
    return array


def _convolve(block: np.ndarray, taps: np.ndarray, axis: int) -> np.ndarray:
    """The voxels at which the filter fits wholly inside the block."""
    shape = list(block.shape)
    shape[axis] -= len(taps) - 1
    lines = int(np.prod(shape[:axis]))
    filtered = np.empty(shape, block.dtype)
    _convolve_lines(
        block.reshape(lines, -1), taps, int(np.prod(shape[axis + 1 :])), filtered.reshape(lines, -1)
    )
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
