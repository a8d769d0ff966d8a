"""First-order statistics of a window around each pixel, and of a whole map."""

import numpy as np

from hccdata.features.zot.catalog import DESCRIPTORS, MAPS
from hccdata.kernels.compile import kernel

_STATISTICS = len(MAPS)


def local_maps(
    values: np.ndarray, centres: np.ndarray, window: tuple[int, int], bin_width: float
) -> dict[str, np.ndarray]:
    """Each of `MAPS` at each voxel of `centres`, over an odd window of its slice. NaNs in `values` do not count."""
    margins = [(0, 0), *((side // 2, side // 2) for side in window)]
    padded = np.pad(values.astype(float), margins, constant_values=np.nan)
    return dict(
        zip(
            MAPS,
            _local_maps(padded, np.ascontiguousarray(np.argwhere(centres)), *window, float(bin_width)).T,
            strict=True,
        )
    )


def descriptors(values: np.ndarray, bins: int) -> dict[str, float]:
    """Each of `DESCRIPTORS`. The histogram has `bins` from the least value to the greatest."""
    if not (ordered := np.sort(values[~np.isnan(values)])).size:
        return dict.fromkeys(DESCRIPTORS, np.nan)
    levels = np.minimum(np.floor((ordered - ordered[0]) / (np.ptp(ordered) or 1) * bins), bins - 1)
    whole = np.empty(_STATISTICS)
    _describe(ordered, levels, whole)
    top = ordered[ordered >= _quantile(ordered, 0.9)]
    found = dict(zip(MAPS, whole.tolist(), strict=True))
    found |= {"maximum": top[-1], "top_decile_mean": top.mean(), "top_decile_median": _quantile(top, 0.5)}
    return {name: float(found[name]) for name in DESCRIPTORS}


def compile_kernels() -> None:
    pixel = np.ones((1, 1, 1), bool)
    descriptors(local_maps(pixel, pixel, (3, 3), 1)["mean"], 2)


@kernel
def _local_maps(
    padded: np.ndarray, centres: np.ndarray, height: int, width: int, bin_width: float
) -> np.ndarray:
    """The window stays sorted as it slides along a row, so that a step sorts only the column that enters."""
    maps = np.empty((len(centres), _STATISTICS))
    window, columns = np.empty(height * width), np.empty(height * width, np.int64)
    levels, entering, count = np.empty(height * width), np.empty(height), 0
    for index in range(len(centres)):
        level, row, first = centres[index]
        before = centres[index - 1]
        has_slid = before[0] == level and before[1] == row and before[2] == first - 1
        count = _without(window, columns, count, first - 1) if has_slid else 0
        for column in range(first + width - 1 if has_slid else first, first + width):
            added = _sort_into(entering, padded[level, row : row + height, column])
            count = _merged(window, columns, count, entering[:added], column)
        for place in range(count):
            levels[place] = np.floor(window[place] / bin_width)
        _describe(window[:count], levels, maps[index])
    return maps


@kernel
def _without(window: np.ndarray, columns: np.ndarray, count: int, leaving: int) -> int:
    kept = 0
    for place in range(count):
        column = columns[place]
        window[kept], columns[kept] = window[place], column
        kept += column != leaving
    return kept


@kernel
def _sort_into(ordered: np.ndarray, values: np.ndarray) -> int:
    count = 0
    for value in values:
        if not np.isnan(value):
            place = count
            while place > 0 and ordered[place - 1] > value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = value
            count += 1
    return count


@kernel
def _merged(window: np.ndarray, columns: np.ndarray, count: int, entering: np.ndarray, column: int) -> int:
    """From the top down, so that it needs no second window."""
    old = count - 1
    for new in range(len(entering) - 1, -1, -1):
        while old >= 0 and window[old] > entering[new]:
            window[old + new + 1], columns[old + new + 1] = window[old], columns[old]
            old -= 1
        window[old + new + 1], columns[old + new + 1] = entering[new], column
    return count + len(entering)


@kernel
def _describe(ordered: np.ndarray, levels: np.ndarray, statistics: np.ndarray) -> None:
    """Fills `statistics` in the order of `MAPS`. Equal values have neither skewness nor kurtosis, so 0 stands in."""
    is_flat = ordered[0] == ordered[-1]
    mean, median = ordered[0] if is_flat else ordered.mean(), _quantile(ordered, 0.5)
    second = third = fourth = 0.0
    for value in ordered:
        squared = (value - mean) ** 2
        second, third, fourth = second + squared, third + squared * (value - mean), fourth + squared**2
    deviation = np.sqrt(second / len(ordered))
    statistics[0], statistics[1] = mean, median
    statistics[2] = 0.0 if is_flat else third / (second * deviation)
    statistics[3] = 0.0 if is_flat else fourth / (second * deviation**2)
    statistics[4], statistics[5] = _entropy_and_uniformity(levels[: len(ordered)])
    statistics[6] = deviation / mean if mean else np.nan
    statistics[7] = deviation
    statistics[8] = _quantile(ordered, 0.75) - _quantile(ordered, 0.25)
    statistics[9] = _median_distance(ordered, median)


@kernel
def _quantile(ordered: np.ndarray, share: float) -> float:
    place = share * (len(ordered) - 1)
    below = ordered[int(place)]
    return below + (ordered[int(np.ceil(place))] - below) * (place - int(place))


@kernel
def _entropy_and_uniformity(levels: np.ndarray) -> tuple[float, float]:
    """Sorted levels come in runs, so no histogram is needed, however wide their range."""
    bits, uniformity, start = 0.0, 0.0, 0
    for stop in range(1, len(levels) + 1):
        if stop == len(levels) or levels[stop] != levels[start]:
            share = (stop - start) / len(levels)
            bits, uniformity, start = bits - share * np.log2(share), uniformity + share**2, stop
    return bits, uniformity


@kernel
def _median_distance(ordered: np.ndarray, median: float) -> float:
    """The values nearest the median lie side by side, so the answer is the reach of the tightest half."""
    count, middle = len(ordered), 0.0
    for size in ((count + 1) // 2, count // 2 + 1):
        reach = np.inf
        for start in range(count - size + 1):
            reach = min(reach, max(median - ordered[start], ordered[start + size - 1] - median))
        middle += reach / 2
    return middle
