"""The learners. Each fits to plain data, so a stored model is JSON and opening it runs no code."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from hccdata.models.target import Target

COX_RIDGE_PENALTY = 5.0


class Cox(BaseModel):
    kind: Literal["cox"] = "cox"
    coefficients: list[float]

    @classmethod
    def fit(cls, matrix: np.ndarray, target: Target, seed: int) -> "Cox":
        from sksurv.linear_model import CoxPHSurvivalAnalysis

        fitted = CoxPHSurvivalAnalysis(alpha=COX_RIDGE_PENALTY, ties="efron").fit(matrix, target.survival())
        return cls(coefficients=fitted.coef_.tolist())

    def risk(self, matrix: np.ndarray) -> np.ndarray:
        return matrix @ self.coefficients


class LightGbm(BaseModel):
    kind: Literal["lightgbm"] = "lightgbm"
    trees: str

    @classmethod
    def fit(cls, matrix: np.ndarray, target: Target, seed: int) -> "LightGbm":
        import lightgbm

        # Small trees and leaves: LightGBM's own defaults barely split a hundred patients.
        settings = {
            "objective": "binary", "learning_rate": 0.03, "num_leaves": 4, "min_data_in_leaf": 5,
            "feature_fraction": 0.7, "lambda_l2": 1.0, "seed": seed, "num_threads": 1, "verbosity": -1,
        }  # fmt: skip
        known = target.weight > 0
        rows = lightgbm.Dataset(matrix[known], target.label[known], weight=target.weight[known])
        return cls(trees=lightgbm.train(settings, rows, num_boost_round=100).model_to_string())

    def risk(self, matrix: np.ndarray) -> np.ndarray:
        import lightgbm

        return np.asarray(lightgbm.Booster(model_str=self.trees).predict(matrix, num_threads=1))


Learner = Annotated[Cox | LightGbm, Field(discriminator="kind")]
LEARNERS: dict[str, type[Cox | LightGbm]] = {"cox": Cox, "lightgbm": LightGbm}
