"""ComBat (Johnson, Li and Rabinovic 2007), which removes each site's or scanner's shift and spread."""

from __future__ import annotations

import numpy as np

from hccdata.errors import HccdataError
from hccdata.models.plain import Floats, Plain
from hccdata.models.scaling import filled, two_valued

FEWEST_ROWS = 3
SHRINKAGE_STEPS = 30


class Harmonisation(Plain):
    """It never sees an outcome."""

    mean: Floats
    deviation: Floats
    is_adjusted: Floats
    """0 for yes/no columns, which have no spread to correct."""
    effects: dict[str, Floats]
    """Each batch's shifts and spreads, as two rows."""
    adapts: bool

    @classmethod
    def fit(cls, matrix: np.ndarray, batches: np.ndarray, adapts: bool) -> Harmonisation:
        is_adjusted, matrix = ~two_valued(matrix), filled(matrix)
        members = {str(batch): batches == batch for batch in np.unique(batches)}
        within = np.concatenate([matrix[rows] - matrix[rows].mean(axis=0) for rows in members.values()])
        mean, deviation = matrix.mean(axis=0), within.std(axis=0)
        is_adjusted &= deviation > 1e-9
        mean, deviation = np.where(is_adjusted, mean, 0.0), np.where(is_adjusted, deviation, 1.0)
        effects = {
            batch: _effects((matrix[rows] - mean) / deviation, is_adjusted) for batch, rows in members.items()
        }
        return cls(mean=mean, deviation=deviation, is_adjusted=is_adjusted, effects=effects, adapts=adapts)

    def __getitem__(self, columns: np.ndarray) -> Harmonisation:
        arrays = {name: getattr(self, name)[columns] for name in ("mean", "deviation", "is_adjusted")}
        effects = {batch: effect[:, columns] for batch, effect in self.effects.items()}
        return Harmonisation(**arrays, effects=effects, adapts=self.adapts)

    def apply(self, matrix: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Adjusted columns come out standardised afresh, since the batches' shifts inflated their first scale."""
        standard = (matrix - self.mean) / self.deviation
        for batch in np.unique(batches):
            rows, effect = batches == batch, self.effects.get(batch)
            if effect is None and not self.adapts:
                raise HccdataError(
                    f'ComBat has not seen "{batch}". To estimate it from its own features, without its '
                    "outcomes, add `adapt: true` under `combat:` in the study."
                )
            shift, spread = (
                _effects(filled(standard[rows]), self.is_adjusted > 0) if effect is None else effect
            )
            standard[rows] = (standard[rows] - shift) / spread
        return standard


def _effects(standard: np.ndarray, is_adjusted: np.ndarray) -> np.ndarray:
    effects = np.stack([np.zeros(len(is_adjusted)), np.ones(len(is_adjusted))])
    if len(standard) >= FEWEST_ROWS and is_adjusted.any():
        shift, variance = _shrunk_moments(standard[:, is_adjusted])
        effects[:, is_adjusted] = shift, np.sqrt(np.where(variance > 1e-12, variance, 1.0))
    return effects


def _shrunk_moments(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance, drawn towards those of the other columns by empirical Bayes."""
    rows, mean, variance = len(standard), standard.mean(axis=0), standard.var(axis=0, ddof=1)
    if len(mean) < 2 or not np.ptp(mean) or not np.ptp(variance):
        return mean, variance
    prior_shape = 2 + variance.mean() ** 2 / variance.var(ddof=1)
    prior_scale = variance.mean() * (prior_shape - 1)
    trust, squares = rows * mean.var(ddof=1), (rows - 1) * variance
    for _ in range(SHRINKAGE_STEPS):
        shift = (trust * mean + variance * mean.mean()) / (trust + variance)
        variance = ((squares + rows * (mean - shift) ** 2) / 2 + prior_scale) / (rows / 2 + prior_shape - 1)
    return shift, variance
