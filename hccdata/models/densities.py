"""Synthetic rows of one outcome: a Latin hypercube through each column's kernel density estimate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import spatial, special

from hccdata.models.plain import Floats, Plain
from hccdata.stats.correlation import as_units, correlations
from hccdata.workspace.oversampling import Oversampling

# Times Silverman's. Ties, which clipping makes, would draw an unbounded search to a bandwidth of 0.
BANDWIDTH_FACTORS = np.geomspace(0.3, 2, 20)
MOST_CROSS_VALIDATED = 300
HISTOGRAM_BINS = 10
VALUES_AT_ONCE = 200_000


class DensityFit(Plain):
    """How well the rows that were added to one outcome resemble it."""

    outcome: int
    rows: int
    added: int
    worst_correlation_error: float
    errors_before: Floats
    """For each column, the mean squared error between its density estimate and its histogram."""
    errors_after: Floats


@dataclass(frozen=True)
class Density:
    values: np.ndarray
    bandwidth: float
    """Of a normal kernel. It is 0 for a yes/no column, which must keep its two values."""

    @classmethod
    def fit(cls, values: np.ndarray, rule: str) -> Density:
        if len(np.unique(values)) <= 2:
            return cls(values, 0.0)
        deviation, quartiles = values.std(ddof=1), np.ptp(np.percentile(values, [25, 75])) / 1.34
        silverman = 0.9 * min(deviation, quartiles or deviation) * len(values) ** -0.2
        return cls(values, silverman if rule == "silverman" else _cross_validated(values, silverman))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        if not self.bandwidth:
            return np.quantile(self.values, shares, method="inverted_cdf")
        grid = np.unique(
            np.add.outer(
                np.quantile(self.values, np.linspace(0, 1, 40)), np.linspace(-4, 4, 25) * self.bandwidth
            )
        )
        return np.interp(
            shares, special.ndtr((grid[:, None] - self.values) / self.bandwidth).mean(axis=1), grid
        )

    def error(self, sample: np.ndarray) -> float:
        if not self.bandwidth:
            return np.nan
        heights, edges = np.histogram(sample, HISTOGRAM_BINS, density=True)
        middles = (edges[1:] + edges[:-1]) / 2
        return float(
            np.mean((heights - _normal(middles[:, None] - self.values, self.bandwidth).mean(axis=1)) ** 2)
        )


def drawn_from_densities(
    matrix: np.ndarray, outcome: int, count: int, settings: Oversampling, random: np.random.Generator
) -> tuple[np.ndarray, DensityFit]:
    """Each column gets one value from each of `count` equally likely strata. Draws differ in how they pair them."""
    densities = [Density.fit(column, settings.bandwidth) for column in matrix.T]
    strata = np.array([one.quantiles((np.arange(count) + random.random(count)) / count) for one in densities])
    wanted = correlations(matrix.T)
    added = best_pairing(strata, wanted, settings.draws, settings.criterion, random)
    return added.T, DensityFit(
        outcome=outcome,
        rows=len(matrix),
        added=count,
        worst_correlation_error=np.abs(np.triu(correlations(added) - wanted, 1)).max(),
        errors_before=[one.error(one.values) for one in densities],
        errors_after=[
            one.error(np.append(one.values, new)) for one, new in zip(densities, added, strict=True)
        ],
    )


def best_pairing(
    strata: np.ndarray, wanted: np.ndarray, draws: int, criterion: str, random: np.random.Generator
) -> np.ndarray:
    """Reorders each sorted row of `strata`, so that their correlations come closest to `wanted`.

    A draw takes the ranks of normal numbers with those correlations, as Iman and Conover do: plain shuffles
    are nearly uncorrelated, and no number of them would reach a correlation of 0.7.
    """
    if len(strata) < 2:
        return strata
    variances, axes = np.linalg.eigh(wanted)
    mixing, units = (
        (axes * np.sqrt(variances.clip(0))).astype(np.float32),
        as_units(strata).astype(np.float32),
    )
    pairs, at_once = np.triu_indices(len(strata), 1), max(VALUES_AT_ONCE // strata.size, 1)
    least, best = np.inf, np.empty(strata.shape, int)
    for done in range(0, draws, at_once):
        normal = mixing @ random.standard_normal((min(at_once, draws - done), *strata.shape), np.float32)
        order = normal.argsort()
        np.put_along_axis(normal, order, units, axis=2)
        errors = np.abs((normal @ normal.swapaxes(1, 2))[:, *pairs] - wanted[pairs])
        # The logarithm of the product ranks draws as its square does, and cannot underflow.
        cost = errors.max(axis=1) if criterion == "worst" else np.log(errors + 1e-12).sum(axis=1)
        if cost.min() < least:
            least, best = cost.min(), order[cost.argmin()]
    return np.take_along_axis(strata, best.argsort(), axis=1)


def _cross_validated(values: np.ndarray, silverman: float) -> float:
    """The bandwidth with the least integrated squared error, by leaving one out."""
    some = values[:: -(-len(values) // MOST_CROSS_VALIDATED)]
    count, gaps = len(some), spatial.distance.pdist(some[:, None])
    widths = silverman * BANDWIDTH_FACTORS[:, None]
    squared = (
        count * _normal(0, 2**0.5 * widths[:, 0]) + 2 * _normal(gaps, 2**0.5 * widths).sum(axis=1)
    ) / count**2
    return float(widths[np.argmin(squared - 2 * _normal(gaps, widths).mean(axis=1)), 0])


def _normal(distance: np.ndarray | float, deviation: np.ndarray | float) -> np.ndarray:
    return np.exp(-0.5 * (distance / deviation) ** 2) / (deviation * np.sqrt(2 * np.pi))
