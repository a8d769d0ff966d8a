"""Pearson's correlation, with 0 for a constant."""

import numpy as np


def correlations(rows: np.ndarray) -> np.ndarray:
    """Between the rows."""
    units = as_units(rows)
    return np.where(np.eye(len(rows)), 1.0, units @ units.T)


def as_units(rows: np.ndarray) -> np.ndarray:
    """Centred and of length 1, so that their products are correlations. A constant row becomes zeros."""
    centred = (rows - rows.mean(axis=1, keepdims=True)) * (np.ptp(rows, axis=1, keepdims=True) > 0)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
