"""Takes one structure out of a label map."""

import numpy as np

from hccdata.errors import DataError, some_of
from hccdata.imaging.mask import Mask, bounding_box
from hccdata.imaging.volume import Volume

# Resampling and rescaling leave a label this far from its whole number at most.
_ROUNDING = 0.01


def read_label(label_map: Volume, label: int | None) -> Mask:
    """The voxels that have `label`. Without one, the map must hold a single label, of any value."""
    array = _whole_labels(label_map.array) if label_map.array.dtype.kind == "f" else label_map.array
    box = bounding_box(array)
    if box is None:
        raise DataError("the mask is empty. Check that the segmentation was saved.")
    labels = array[box]
    inside = labels == (labels.max() if label is None else label)
    if not inside.any() or (label is None and np.count_nonzero(inside) != np.count_nonzero(labels)):
        present = some_of(f"{value:g}" for value in np.unique(labels) if value)
        if label is None:
            raise DataError(f'the mask has several labels ({present}). Name one in a "label" column.')
        raise DataError(f"the mask has no label {label}, only {present}.")
    return Mask.of(inside, label_map.grid, box)


def _whole_labels(array: np.ndarray) -> np.ndarray:
    array = np.nan_to_num(array)
    whole = np.rint(array)
    if whole.any() and np.abs(array - whole).max() <= _ROUNDING:
        return whole
    if len(np.unique(array[array != 0])) > 1:
        raise DataError(
            "the mask holds fractions, as a probability map or a smoothly resampled mask does. "
            "Apply a threshold, or resample it by nearest neighbour."
        )
    return array
