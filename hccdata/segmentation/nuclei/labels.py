"""Label images of nuclei: numbering them, and dropping those that cannot be measured."""

import numpy as np

from hccdata.errors import DataError
from hccdata.kernels.compile import kernel

FEWEST_PIXELS = 80


def instances(mask: np.ndarray) -> np.ndarray:
    """Labels 1 to N from a label image or a binary mask. Each connected patch of one value is a nucleus."""
    from skimage.measure import label

    if mask.ndim != 2 or not np.all((mask >= 0) & (mask == np.floor(mask))):
        raise DataError(
            f"The mask is {mask.dtype} of shape {mask.shape}. Give one plane of whole numbers: "
            "0 for background, and either one value for all nuclei or one for each."
        )
    return label(mask.astype(np.int64), connectivity=2).astype(np.int32)


def whole_nuclei(labels: np.ndarray) -> np.ndarray:
    """Without fragments under 80 pixels and nuclei that touch the edge of the picture."""
    labels = np.require(labels, np.int32, ["C", "W"])
    is_kept = pixel_counts(labels) >= FEWEST_PIXELS
    is_kept[labels[[0, -1]]] = is_kept[labels[:, [0, -1]]] = False
    return keep(labels, is_kept)


def keep(labels: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The chosen labels alone, numbered from 1 in their old order."""
    numbers = np.zeros(len(is_kept), np.int32)
    chosen = np.flatnonzero(is_kept[1:]) + 1
    numbers[chosen] = np.arange(1, len(chosen) + 1)
    return numbers[labels]


@kernel
def pixel_counts(labels: np.ndarray) -> np.ndarray:
    """By label, with 0 for the background. `np.bincount` would first copy the image to 64 bits."""
    counts = np.zeros(labels.max() + 1, np.int64)
    for label in labels.ravel():
        if label > 0:
            counts[label] += 1
    return counts
