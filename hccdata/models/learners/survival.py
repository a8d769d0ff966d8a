"""Cox regression and the random survival forest. A competing event counts as censoring: they are cause-specific."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from hccdata.models.forest import Forest, ForestSettings
from hccdata.models.learners.learner import Learner
from hccdata.models.scorers import Linear, Scorer, SurvivalForest
from hccdata.models.target import Target
from hccdata.stats.cox import fit_cox
from hccdata.workspace.validation import Range


class Cox(Learner):
    penalty: NonNegativeFloat = 1.0
    """The ridge penalty per column."""

    space = {"penalty": Range(low=0.01, high=100, log=True)}
    is_for_survival = True

    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        # A ridge solution lies in the span of the rows, so thousands of columns cost no more than the rows.
        basis = np.linalg.qr(matrix.T)[0] if matrix.shape[1] > len(matrix) else np.eye(matrix.shape[1])
        fitted = fit_cox(matrix @ basis, *target.time_and_event(), self.penalty * matrix.shape[1])
        coefficients = basis @ fitted.coefficients
        return Linear(coefficients=coefficients, intercept=-(matrix @ coefficients).mean())


class RandomSurvivalForest(Learner):
    trees: PositiveInt = 300
    features_per_split: PositiveInt | None = None
    min_leaf_rows: PositiveInt = 6
    min_leaf_events: PositiveInt = 1
    max_depth: PositiveInt = 20

    space = {"min_leaf_rows": Range(low=3, high=20), "max_depth": Range(low=2, high=8)}
    is_for_survival = True

    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        settings = ForestSettings(**self.model_dump())
        return SurvivalForest(forest=Forest.fit(matrix, *target.time_and_event(), settings, seed))
