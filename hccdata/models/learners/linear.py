"""Logistic regression and support vector machines."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from hccdata.models.learners.learner import Learner, known_rows
from hccdata.models.scorers import Linear, RadialKernel, Scorer
from hccdata.models.target import Target, balanced
from hccdata.workspace.validation import Range


class Logistic(Learner):
    penalty: PositiveFloat = 1.0
    """The ridge penalty per column: so the score is expected to spread alike, however many columns there are."""

    space = {"penalty": Range(low=0.01, high=100, log=True)}

    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(C=1 / (self.penalty * matrix.shape[1]), max_iter=2000)
        fitted.fit(*known_rows(matrix, target))
        return Linear(coefficients=fitted.coef_[0], intercept=fitted.intercept_[0])


class Svm(Learner):
    kernel: Literal["linear", "rbf"] = "linear"
    cost: PositiveFloat = 1.0
    """Each class bears half of it, however rare."""
    gamma: PositiveFloat = 1.0
    """Both kernels are divided by the number of columns."""

    space = {"cost": Range(low=0.03, high=30, log=True)}
    gives_probabilities = False

    def fit(self, matrix: np.ndarray, target: Target, seed: int) -> Scorer:
        from sklearn.svm import SVC

        matrix, label, weight = known_rows(matrix, target)
        weight = balanced(label, weight)
        if self.kernel == "linear":
            fitted = SVC(kernel="linear", C=self.cost / matrix.shape[1]).fit(matrix, label, weight)
            return Linear(coefficients=fitted.coef_[0], intercept=fitted.intercept_[0])
        fitted = SVC(C=self.cost, gamma=self.gamma / matrix.shape[1]).fit(matrix, label, weight)
        return RadialKernel(
            support_vectors=fitted.support_vectors_,
            weights=fitted.dual_coef_[0],
            intercept=fitted.intercept_[0],
            gamma=fitted.gamma,
        )
