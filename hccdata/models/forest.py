"""A random survival forest (Ishwaran et al. 2008) with log-rank splits and out-of-bag importance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

# Leaves keep their cumulative hazard at this many quantiles of the event times, and no patient's own time.
HAZARD_KNOTS = 20


@dataclass(frozen=True)
class ForestSettings:
    trees: int = 500
    features_per_split: int | None = None
    """By default the root of their number."""
    min_leaf_rows: int = 6
    min_leaf_events: int = 1
    max_depth: int = 20


class Tree(BaseModel):
    """Node 0 is the root. A split's children are `child` and `child + 1`; a leaf has the feature -1."""

    feature: list[int]
    threshold: list[float]
    child: list[int]
    """For a leaf, its row of `hazard`."""
    hazard: list[list[float]]


class Forest(BaseModel):
    knots: list[float]
    trees: list[Tree]

    @classmethod
    def fit(
        cls, matrix: np.ndarray, time: np.ndarray, event: np.ndarray, settings: ForestSettings, seed: int
    ) -> Forest:
        """`matrix` has no gaps. For a cause-specific forest, pass competing events as censored."""
        grower = _Grower(matrix, time, event, settings)
        grown = (grower.grow(tree_seed)[:4] for tree_seed in _seeds(seed, settings.trees))
        trees = [
            Tree(
                feature=feature.tolist(),
                threshold=threshold.tolist(),
                child=child.tolist(),
                hazard=hazard.round(4).tolist(),
            )
            for feature, threshold, child, hazard in grown
        ]
        return cls(knots=grower.knots.tolist(), trees=trees)

    def risk(self, matrix: np.ndarray) -> np.ndarray:
        """The ensemble's cumulative hazard, averaged over follow-up. Higher is worse."""
        return self._hazard_at_knots(matrix).mean(axis=1)

    def cumulative_hazard(self, matrix: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Rows by times. Survival is its negated exponential."""
        knots = [-np.finfo(float).tiny, *self.knots]
        share_of_knots = np.array([np.interp(times, knots, unit) for unit in np.eye(len(knots))[1:]])
        return self._hazard_at_knots(matrix) @ share_of_knots

    def leaves(self, matrix: np.ndarray) -> Iterator[np.ndarray]:
        """For each tree, the leaf of each row."""
        from hccdata.models.forest_kernels import leaves_of

        columns, rows = _by_column(matrix), np.arange(len(matrix))
        for tree in self.trees:
            nodes = np.array(tree.feature), np.array(tree.threshold), np.array(tree.child)
            yield leaves_of(columns, rows, *nodes, -1, rows)

    def _hazard_at_knots(self, matrix: np.ndarray) -> np.ndarray:
        total = np.zeros((len(matrix), len(self.knots)))
        for tree, leaves in zip(self.trees, self.leaves(matrix), strict=True):
            total += np.array(tree.hazard)[leaves]
        return total / len(self.trees)


def permutation_importance(
    matrix: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    settings: ForestSettings,
    seed: int,
    forests: int = 1,
) -> np.ndarray:
    """Per column, the mean fall in a tree's out-of-bag C-index when the column is shuffled.

    Shuffling a column that a tree does not split on changes nothing, so only the few that it uses are
    tried. Trees are scored as they grow and none is kept.
    """
    from hccdata.models.forest_kernels import add_importance

    grower, total = _Grower(matrix, time, event, settings), np.zeros(matrix.shape[1])
    for tree_seed in _seeds(seed, settings.trees * forests):
        add_importance(total, grower.columns, grower.time, grower.event, *grower.grow(tree_seed))
    return total / (settings.trees * forests)


class _Grower:
    """The training rows in the order and layout that the kernels want."""

    def __init__(
        self, matrix: np.ndarray, time: np.ndarray, event: np.ndarray, settings: ForestSettings
    ) -> None:
        from hccdata.stats.discrimination import latest_first

        order = latest_first(time, event)
        self.columns, self.time, self.event = (
            _by_column(matrix[order]),
            time[order].astype(np.float64),
            event[order],
        )
        event_times = self.time[self.event] if event.any() else self.time
        self.knots = np.unique(np.quantile(event_times, np.linspace(0, 1, HAZARD_KNOTS + 1)[1:]))
        tried = min(settings.features_per_split or int(np.ceil(np.sqrt(matrix.shape[1]))), matrix.shape[1])
        self._limits = (tried, settings.min_leaf_rows, settings.min_leaf_events, settings.max_depth)

    def grow(self, seed: int) -> tuple[np.ndarray, ...]:
        from hccdata.models.forest_kernels import grow_tree

        return grow_tree(self.columns, self.time, self.event, self.knots, *self._limits, seed)


def _by_column(matrix: np.ndarray) -> np.ndarray:
    return np.array(matrix.T, np.float32, order="C")


def _seeds(seed: int, count: int) -> list[int]:
    return np.random.SeedSequence(seed).generate_state(count).tolist()
