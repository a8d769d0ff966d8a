"""The entropy that several classes of features share."""

import numpy as np

from hccdata.kernels.compile import kernel


@kernel
def entropy(counts: np.ndarray) -> float:
    """In bits, of the distribution that is proportional to `counts`."""
    total = counts.sum()
    bits = 0.0
    for count in counts:
        if count > 0:
            bits -= count / total * np.log2(count / total)
    return bits
