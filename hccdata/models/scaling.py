"""Clips and standardises columns. They are centred, so that filling a gap with 0 imputes it."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from hccdata.models.plain import Floats, Plain
from hccdata.models.sample import Sample

# That of a balanced yes/no variable. Its own deviation would let a rare category escape a penalty.
TWO_VALUED_SCALE = 0.5


class Scaling(Plain):
    low: Floats
    high: Floats
    centre: Floats
    """The median. Of a yes/no column the mean, since a gap says no more for one answer than for the other."""
    scale: Floats

    @classmethod
    def fit(cls, values: np.ndarray, clip_percent: float) -> Scaling:
        """Every column must vary."""
        least, low, median, high, most = _quantiles(values, [0, clip_percent, 50, 100 - clip_percent, 100])
        is_two_valued = two_valued(values)
        is_spared = is_two_valued | (low == high)
        low, high = np.where(is_spared, least, low), np.where(is_spared, most, high)
        deviation = np.nanstd(values.clip(low, high), axis=0)
        scale = np.where(is_two_valued, TWO_VALUED_SCALE * (most - least), deviation)
        if not clip_percent:
            low, high = np.full_like(low, -np.inf), np.full_like(high, np.inf)
        centre = np.where(is_two_valued, np.nanmean(values, axis=0), median)
        return cls(low=low, high=high, centre=centre, scale=scale)

    def __getitem__(self, columns: np.ndarray) -> Scaling:
        return Scaling(**{name: array[columns] for name, array in self})

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values.clip(self.low, self.high) - self.centre) / self.scale


def informative_columns(sample: Sample) -> np.ndarray:
    """Those that vary, less the commoner of a variable's two categories, which the other implies.

    Of more, none is left out as a reference: a penalty would pull the others towards it, not towards their mean.
    """
    least, most = np.fmin.reduce(sample.values), np.fmax.reduce(sample.values)
    is_kept = most - least > 1e-12 * np.abs(most)
    categories = defaultdict(list)
    for position, term in enumerate(sample.terms):
        if term.category is not None:
            categories[term.column].append(position)
    for positions in categories.values():
        if len(positions) <= 2:
            is_kept[positions[np.nansum(sample.values[:, positions], axis=0).argmax()]] = False
    return np.flatnonzero(is_kept)


def two_valued(values: np.ndarray) -> np.ndarray:
    return ~((values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))).any(axis=0)


def filled(matrix: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(matrix), 0.0, matrix)


def _quantiles(values: np.ndarray, percents: list[float]) -> np.ndarray:
    """One sort for all columns, where `np.nanpercentile` would loop over them."""
    ordered = np.sort(values, axis=0)
    position = np.outer(percents, (~np.isnan(values)).sum(axis=0) - 1) / 100
    below, above = (np.take_along_axis(ordered, end(position).astype(int), 0) for end in (np.floor, np.ceil))
    return below + (above - below) * (position % 1)
