"""The ten local first-order maps of a 3 cm tumour, against scipy.ndimage.generic_filter."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from benchmarks.timing import report, seconds
from hccdata.features.zot.statistics import local_maps

SHAPE, BIN_WIDTH = (3, 42, 42), 5.0


def plain_statistics(bin_width: float) -> dict[str, Callable[[np.ndarray], float]]:
    """In NumPy, since those of scipy.stats are several times slower."""

    def moment(power: int, values: np.ndarray) -> float:
        return np.mean(((values - values.mean()) / values.std()) ** power) if np.ptp(values) else 0.0

    def shares(values: np.ndarray) -> np.ndarray:
        return np.unique(np.floor(values / bin_width), return_counts=True)[1] / len(values)

    return {
        "mean": np.mean,
        "median": np.median,
        "skewness": partial(moment, 3),
        "kurtosis": partial(moment, 4),
        "entropy": lambda values: -(found := shares(values)) @ np.log2(found),
        "uniformity": lambda values: (shares(values) ** 2).sum(),
        "cv": lambda values: values.std() / values.mean() if values.mean() else np.nan,
        "sd": np.std,
        "iqr": lambda values: np.ptp(np.percentile(values, [25, 75])),
        "mad": lambda values: np.median(np.abs(values - np.median(values))),
    }


def reference_maps(values: np.ndarray, window: tuple[int, int], bin_width: float) -> dict[str, np.ndarray]:
    def of_window(found: np.ndarray, statistic: Callable[[np.ndarray], float]) -> float:
        return np.nan if np.isnan(found[len(found) // 2]) else statistic(found[~np.isnan(found)])

    return {
        name: ndimage.generic_filter(
            values, of_window, (1, *window), mode="constant", cval=np.nan, extra_arguments=(statistic,)
        )
        for name, statistic in plain_statistics(bin_width).items()
    }


def main() -> None:
    values = np.random.default_rng(0).normal(100, 20, SHAPE).round()
    for side in (3, 7, 15):
        ours = seconds(partial(local_maps, values, np.ones(SHAPE, bool), (side, side), BIN_WIDTH), 9)
        theirs = seconds(partial(reference_maps, values, (side, side), BIN_WIDTH), 1)
        report(f"Ten local maps of {values.size:,} pixels, {side} x {side}", ours, "generic_filter", theirs)
