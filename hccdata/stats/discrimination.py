"""How well risks rank patients."""

import numpy as np


def auc(event: np.ndarray, risk: np.ndarray, weight: np.ndarray) -> float:
    """The weighted chance that a patient with the event has the higher risk; ties count half."""
    _, rank = np.unique(risk, return_inverse=True)
    cases, controls = np.bincount(rank, weight * event), np.bincount(rank, weight * ~event)
    pairs = cases.sum() * controls.sum()
    return float(cases @ (np.cumsum(controls) - controls / 2) / pairs) if pairs else np.nan


def c_index(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's C: of the pairs whose order is known, the share in which the earlier event has the higher risk."""
    outlived = (time > time[event, None]) | ((time == time[event, None]) & ~event)
    agreement = (np.sign(risk[event, None] - risk) + 1) / 2
    return float(agreement[outlived].mean()) if outlived.any() else np.nan
