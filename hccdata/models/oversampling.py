"""Adds rows: of the rarer outcomes until all are equally common, or of every outcome from its densities."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hccdata.models.densities import DensityFit, drawn_from_densities
from hccdata.models.scaling import filled
from hccdata.models.target import UNKNOWN, Target
from hccdata.workspace.oversampling import Oversampling

NEIGHBOURS = 5

# From one outcome's rows, a count and a generator: the new rows, and the row that each takes its outcome from.
Sampler = Callable[[np.ndarray, int, np.random.Generator], tuple[np.ndarray, np.ndarray]]


class Added(NamedTuple):
    matrix: np.ndarray
    origins: np.ndarray
    """The row that each takes its outcome from."""
    companions: np.ndarray
    """For `paper_order`, which splits them like real rows: a row of the same outcome whose side each takes."""
    fits: list[DensityFit]

    @classmethod
    def nothing(cls, columns: int) -> Added:
        return cls(np.empty((0, columns)), np.empty(0, int), np.empty(0, int), [])


def oversample(matrix: np.ndarray, target: Target, settings: Oversampling, seed: int) -> Added:
    random, strata = np.random.default_rng(seed), target.strata
    groups = {int(one): np.flatnonzero(strata == one) for one in np.unique(strata) if one != UNKNOWN}
    added = Added.nothing(matrix.shape[1])
    for outcome, rows in groups.items():
        if settings.method == "kde":
            share = settings.added_per_event if outcome and not target.classes else settings.added_per_other
            if not (count := round(share * len(rows))) or not matrix.size:
                continue
            new, fit = drawn_from_densities(filled(matrix[rows]), outcome, count, settings, random)
            origin = random.integers(len(rows), size=count)
            added.fits.append(fit)
        elif count := max(map(len, groups.values())) - len(rows):
            new, origin = SAMPLERS[settings.method](matrix[rows], count, random)
        else:
            continue
        added = Added(
            np.concatenate([added.matrix, new]),
            np.append(added.origins, rows[origin]),
            np.append(added.companions, np.resize(random.permutation(rows), count)),
            added.fits,
        )
    return added


def _copies(matrix: np.ndarray, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    origin = random.integers(len(matrix), size=count)
    return matrix[origin], origin


def _smote(matrix: np.ndarray, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points on the lines from rows to their near neighbours."""
    from sklearn.neighbors import NearestNeighbors

    copies, origin = _copies(matrix := filled(matrix), count, random)
    if len(matrix) < 2 or not matrix.size:
        return copies, origin
    nearest = NearestNeighbors().fit(matrix).kneighbors(None, min(NEIGHBOURS, len(matrix) - 1), False)
    towards = matrix[nearest[origin, random.integers(nearest.shape[1], size=count)]]
    return copies + random.random((count, 1)) * (towards - copies), origin


SAMPLERS: dict[str, Sampler] = {"random": _copies, "smote": _smote}
