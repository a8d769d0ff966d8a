"""Features of the neighbouring grey-tone difference matrix (NGTDM)."""

import numpy as np

from hccdata.kernels.compile import kernel

FLAT_COARSENESS = 1e6


@kernel
def features(differences: np.ndarray, counts: np.ndarray, levels: np.ndarray) -> tuple[float, ...]:
    """`differences` and `counts` have an entry for each of `levels`. In the catalog's order."""
    voxels = counts.sum()
    shares = counts / voxels
    weighted = shares * differences
    spread = imbalance = complexity = strength = 0.0
    for first in range(len(levels)):
        for second in range(len(levels)):
            gap = abs(levels[first] - levels[second])
            spread += shares[first] * shares[second] * gap**2
            imbalance += abs(levels[first] * shares[first] - levels[second] * shares[second])
            complexity += gap * (weighted[first] + weighted[second]) / (shares[first] + shares[second])
            strength += (shares[first] + shares[second]) * gap**2
    level_pairs = len(levels) * (len(levels) - 1)
    return (
        1 / weighted.sum() if weighted.sum() else FLAT_COARSENESS,
        spread / level_pairs * differences.sum() / voxels if level_pairs else 0.0,
        weighted.sum() / imbalance if imbalance else 0.0,
        complexity / voxels,
        strength / differences.sum() if differences.sum() else 0.0,
    )
