"""Adds rows of the rarer outcomes until all are equally common."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from hccdata.models.scaling import filled
from hccdata.models.target import UNKNOWN, Target

NEIGHBOURS = 5

# From one outcome's rows, a count and a generator: the new rows, and the row that each takes its outcome from.
Sampler = Callable[[np.ndarray, int, np.random.Generator], tuple[np.ndarray, np.ndarray]]


def oversample(matrix: np.ndarray, target: Target, method: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The added rows, and the position in `target` of the outcome of each."""
    random, strata = np.random.default_rng(seed), target.strata
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata) if stratum != UNKNOWN]
    added, origins = [matrix[:0]], [np.empty(0, int)]
    for rows in groups:
        if lacking := max(map(len, groups)) - len(rows):
            new, origin = SAMPLERS[method](matrix[rows], lacking, random)
            added.append(new)
            origins.append(rows[origin])
    return np.concatenate(added), np.concatenate(origins)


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
