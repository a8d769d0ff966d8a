"""The rows of an inner fold, binned once for all the XGBoost parameters that a search tries on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hccdata.models.learners.boosting import XgBoost, just_below
from hccdata.models.learners.boosting_kernels import BINS, GAP, boost
from hccdata.models.learners.learner import known_rows
from hccdata.models.scorers import LEAF, BoostedTrees
from hccdata.models.target import Target
from hccdata.stats.calibration import log_odds


@dataclass(frozen=True)
class Binned:
    bins: np.ndarray
    edges: np.ndarray
    """Bins by columns: the value from which the next bin starts."""
    label: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, target: Target) -> Binned:
        """The edges are those that XGBoost itself finds in these rows, and owe nothing to any other."""
        import xgboost

        matrix, label, weight = known_rows(matrix.astype(np.float32), target)
        sketch = xgboost.QuantileDMatrix(matrix, weight=weight, max_bin=BINS, nthread=1)
        bounds, cuts = sketch.get_quantile_cut()
        # A column's cuts follow its minimum. Where they are few, the last is repeated.
        starts, ends = bounds[:-1].astype(int) + 1, bounds[1:].astype(int) - 1
        edges = cuts[np.minimum(starts + np.arange(BINS)[:, None], ends)]
        bins = np.where(np.isnan(matrix), GAP, 0).astype(np.uint8, order="C")
        for edge in edges[:-1]:
            bins += matrix >= edge
        return cls(bins, edges, label, weight)

    def fit(self, learner: XgBoost, seed: int) -> BoostedTrees:
        """The trees that XGBoost grows, but for its random draws of rows and columns and its choice among ties."""
        intercept = float(log_odds(np.average(self.label, weights=self.weight)))
        roots, column, last_bin, gap_goes_left, left, score = boost(
            self.bins, self.label, self.weight, intercept, seed=seed, **dict(learner)
        )
        return BoostedTrees(
            intercept=intercept,
            roots=roots,
            feature=np.where(left, column, LEAF),
            value=np.where(left, just_below(self.edges[last_bin, column]), score),
            left=left,
            right=left + 1,
            gap_goes_left=gap_goes_left,
        )
