"""Folds that are balanced by outcome."""

import numpy as np


def stratified_folds(strata: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Each patient's fold: the patients are shuffled, ordered by stratum, and dealt out in turn."""
    order = np.lexsort([random.random(len(strata)), strata])
    fold_of = np.empty(len(strata), int)
    fold_of[order] = np.arange(len(strata)) % folds
    return fold_of
