"""Maps a model's risks to probabilities that held for training patients whom it had not seen."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import optimize, special

from hccdata.models.plain import Floats, Plain
from hccdata.models.predictors import as_shares
from hccdata.models.target import Target
from hccdata.stats.calibration import log_odds

# Where the inner folds show no signal, risks flatten but never reverse.
LEAST_SLOPE = 0.05


class Sigmoid(Plain):
    kind: Literal["sigmoid"] = "sigmoid"
    slope: float
    intercept: float

    @classmethod
    def fit(cls, risk: np.ndarray, target: Target) -> Sigmoid:
        """Platt's method, whose softened labels keep the slope finite when the risks separate the outcomes."""
        odds, weight = log_odds(risk), target.weight
        events, others = weight @ target.label, weight @ ~target.label
        softened = np.where(target.label, (events + 1) / (events + 2), 1 / (others + 2))

        def loss(line: np.ndarray) -> float:
            score = line[0] * odds + line[1]
            return weight @ (np.logaddexp(0, score) - softened * score)

        slope, intercept = optimize.minimize(loss, [1, 0], bounds=[(LEAST_SLOPE, None), (None, None)]).x
        return cls(slope=slope, intercept=intercept)

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return special.expit(self.slope * log_odds(risk) + self.intercept)


class Isotonic(Plain):
    kind: Literal["isotonic"] = "isotonic"
    risks: Floats
    probabilities: Floats

    @classmethod
    def fit(cls, risk: np.ndarray, target: Target) -> Isotonic:
        from sklearn.isotonic import IsotonicRegression

        fitted = IsotonicRegression().fit(risk, target.label.astype(float), target.weight)
        return cls(risks=fitted.X_thresholds_, probabilities=fitted.y_thresholds_)

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return np.interp(risk, self.risks, self.probabilities)


Calibrator = Annotated[Sigmoid | Isotonic, Field(discriminator="kind")]


def fit_calibrators(method: str, risks: np.ndarray, target: Target) -> list[Calibrator]:
    kind = Isotonic if method == "isotonic" else Sigmoid
    return [kind.fit(risk, one) for risk, one in zip(risks.T, target.each_class(), strict=True)]


def recalibrated(risks: np.ndarray, calibrators: list[Calibrator]) -> np.ndarray:
    if not calibrators:
        return risks
    return as_shares(
        np.column_stack([one.apply(risk) for one, risk in zip(calibrators, risks.T, strict=True)])
    )
