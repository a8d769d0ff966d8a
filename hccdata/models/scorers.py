"""What learners leave behind. Each turns a matrix into a score per row: log odds, or for survival a hazard."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from hccdata.models.forest import Forest
from hccdata.models.plain import Floats, Integers, Plain

LEAF = -1
NODES_AT_ONCE = 1_000_000


class Linear(Plain):
    kind: Literal["linear"] = "linear"
    coefficients: Floats
    intercept: float = 0.0

    def score(self, matrix: np.ndarray) -> np.ndarray:
        return matrix @ self.coefficients + self.intercept


class RadialKernel(Plain):
    kind: Literal["radial_kernel"] = "radial_kernel"
    support_vectors: Floats
    weights: Floats
    intercept: float
    gamma: float

    def score(self, matrix: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        similarity = np.exp(-self.gamma * cdist(matrix, self.support_vectors, "sqeuclidean"))
        return similarity @ self.weights + self.intercept


class Nodes(NamedTuple):
    """One tree, with its root first."""

    feature: Sequence[int] | np.ndarray
    """LEAF for a leaf."""
    value: Sequence[float] | np.ndarray
    """A leaf's score, or the greatest value that a split sends left."""
    left: Sequence[int] | np.ndarray
    right: Sequence[int] | np.ndarray
    gap_goes_left: Sequence[int] | np.ndarray


class BoostedTrees(Plain):
    """The sum of trees, in one form whichever library grew them."""

    kind: Literal["boosted_trees"] = "boosted_trees"
    intercept: float
    roots: Integers
    feature: Integers
    value: Floats
    left: Integers
    right: Integers
    gap_goes_left: Integers

    @classmethod
    def of(cls, trees: Iterable[Nodes], intercept: float) -> BoostedTrees:
        fields = dict(zip(Nodes._fields, zip(*trees, strict=True), strict=True))
        sizes = np.array([len(tree) for tree in fields["feature"]])
        joined, roots = (
            {name: np.concatenate(parts) for name, parts in fields.items()},
            sizes.cumsum() - sizes,
        )
        for side in ("left", "right"):
            joined[side] = joined[side] + roots.repeat(sizes)
        return cls(intercept=intercept, roots=roots, **joined)

    def first(self, trees: int) -> BoostedTrees:
        return self.model_copy(update={"roots": self.roots[:trees]})

    def score(self, matrix: np.ndarray) -> np.ndarray:
        parts = np.array_split(matrix, len(matrix) * len(self.roots) // NODES_AT_ONCE + 1)
        return np.concatenate([self._sum_of_leaves(part) for part in parts]) + self.intercept

    def _sum_of_leaves(self, matrix: np.ndarray) -> np.ndarray:
        """All rows descend all trees together, a level at a time. The libraries split single-precision values."""
        matrix, nodes = matrix.astype(np.float32), np.tile(self.roots, (len(matrix), 1))
        while (is_split := self.feature[nodes] != LEAF).any():
            values = np.take_along_axis(matrix, self.feature[nodes], axis=1)
            goes_left = np.where(np.isnan(values), self.gap_goes_left[nodes], values <= self.value[nodes])
            nodes = np.where(is_split, np.where(goes_left, self.left[nodes], self.right[nodes]), nodes)
        return self.value[nodes].sum(axis=1)


class SurvivalForest(Plain):
    kind: Literal["survival_forest"] = "survival_forest"
    forest: Forest

    def score(self, matrix: np.ndarray) -> np.ndarray:
        return self.forest.risk(matrix)


Scorer = Annotated[Linear | RadialKernel | BoostedTrees | SurvivalForest, Field(discriminator="kind")]
