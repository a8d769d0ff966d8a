"""The cell feature level co-occurrence matrix (CFLCM): nuclei as pixels, a measurement as the grey level."""

import numpy as np
from scipy.spatial import KDTree

from hccdata.features.nuclei import catalog
from hccdata.features.radiomics import cooccurrence
from hccdata.features.radiomics.catalog import FEATURES

LEVELS = 8
RANGE_PERCENTILES = (1, 99)
_RADIOMIC_NAMES = {
    "AngularSecondMoment": "JointEnergy",
    "Variance": "SumSquares",
    "InverseDifferenceMoment": "Idm",
    "SumVariance": "ClusterTendency",
    "Entropy": "JointEntropy",
    "InfoMeas1": "Imc1",
    "InfoMeas2": "Imc2",
}
_POSITIONS = {
    name: list(FEATURES["glcm"]).index(_RADIOMIC_NAMES.get(name, name)) for name in catalog.HARALICK
}


def heterogeneity(tree: KDTree, measured: dict[str, np.ndarray]) -> dict[str, float]:
    """Haralick's functions for each neighbourhood that holds a pair."""
    levels = {name: _quantised(measured[name]) for name in catalog.COOCCURRING}
    values: dict[str, float] = {}
    for neighbourhood, (first, second) in _neighbours(tree).items():
        for name, level in levels.items() if len(first) else ():
            pairs = np.bincount(level[first] * LEVELS + level[second], minlength=LEVELS**2).reshape(
                LEVELS, LEVELS
            )
            functions = cooccurrence.features((pairs + pairs.T).astype(float), np.arange(1, LEVELS + 1), True)
            values |= {f"CFLCM_{name}_{neighbourhood}_{one}": functions[at] for one, at in _POSITIONS.items()}
    return values


def _neighbours(tree: KDTree) -> dict[str, np.ndarray]:
    """Pairs of nuclei, as two rows of indices."""
    nearest = tree.query(tree.data, range(1, min(catalog.NEAREST + 1, tree.n) + 1))[1][:, 1:]
    return {
        "nearest": np.array([np.arange(tree.n).repeat(nearest.shape[1]), nearest.ravel()]),
        "local": tree.query_pairs(catalog.WITHIN_MICRONS, output_type="ndarray").T.copy(),
    }


def _quantised(values: np.ndarray) -> np.ndarray:
    """Equal steps over the ROI's own range, which a few merged nuclei should not stretch."""
    low, high = np.percentile(values, RANGE_PERCENTILES)
    return np.digitize(values, np.linspace(low, high, LEVELS + 1)[1:-1], right=True)
