"""Whether a new model is not inferior to the current one, on patients whom neither has seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from hccdata.models.evaluation import discrimination
from hccdata.models.target import Target
from hccdata.stats.discrimination import bootstrap

RESAMPLES = 1000


@dataclass(frozen=True)
class Comparison:
    value: float
    previous_value: float
    ci_low: float
    """Of the 95% interval of `value` less `previous_value`."""
    ci_high: float

    @classmethod
    def of(
        cls,
        target: Target,
        patients: np.ndarray,
        risks: np.ndarray,
        previous_risks: np.ndarray,
        resamples: int = RESAMPLES,
    ) -> Comparison:
        """Both models are measured on each resample of patients, so what they share cancels.

        With few events the bootstrap's percentiles are too narrow, so its standard error goes with Student's t.
        """

        def difference(rows: np.ndarray) -> float:
            drawn = target[rows]
            return discrimination(drawn, risks[rows]) - discrimination(drawn, previous_risks[rows])

        value, previous = discrimination(target, risks), discrimination(target, previous_risks)
        error = np.nanstd(bootstrap(difference, patients, resamples), ddof=1)
        reach = float(special.stdtrit(scarcest(target, patients) - 1, 0.975) * error)
        return cls(value, previous, value - previous - reach, value - previous + reach)

    def is_not_inferior(self, margin: float) -> bool:
        return self.ci_low >= -margin

    @property
    def is_worse(self) -> bool:
        return self.ci_high < 0


def scarcest(target: Target, patients: np.ndarray) -> int:
    """How many patients have the event or, where that is rarer, any other outcome that is told from it."""
    if not (len(target) and target.is_followed):
        return 0
    outcomes = [1] if target.is_survival else range(len(target.classes) or 2)
    return min(len(np.unique(patients[target.strata == outcome])) for outcome in outcomes)
