"""A lesion as another reader might have outlined it, to test features' stability where there is only one."""

import zlib

import numpy as np
from scipy import ndimage

from hccdata.imaging.mask import Mask
from hccdata.segmentation.margins import distance_mm

WOBBLE_MM = 1.0
"""The standard deviation of the border's local displacement, unless voxels are coarser."""
WOBBLE_SCALE_MM = 4.0
"""The displacement is smooth over this distance."""
_MOST_DEVIATIONS = 3


def perturbed(lesion: Mask, seed: int = 0) -> Mask:
    """Moves the border by a smooth random field, plus a bias that grows or shrinks the lesion as a whole.

    The same lesion and seed give the same mask, and different lesions get different fields.
    """
    random = np.random.default_rng(
        [seed, zlib.crc32(lesion.inside.tobytes()), *(span.start for span in lesion.box)]
    )
    spacing = np.array(lesion.grid.spacing[::-1])
    wobble_mm = max(WOBBLE_MM, spacing.min())
    box = lesion.box_within(_MOST_DEVIATIONS * wobble_mm)
    inside = lesion.to_array(box)
    # The border lies half a voxel short of the nearest centre on its other side.
    depth_mm = np.where(
        inside,
        distance_mm(~inside, lesion.grid) - spacing.min() / 2,
        spacing.min() / 2 - distance_mm(inside, lesion.grid),
    )
    field = ndimage.gaussian_filter(
        random.standard_normal(inside.shape), WOBBLE_SCALE_MM / spacing, mode="wrap"
    )
    field = (field - field.mean()) / (field.std() or 1.0) + random.uniform(-0.5, 0.5)
    # No reader would erase a small lesion, so its inner half always stays.
    shift_mm = wobble_mm * field.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return Mask.of(depth_mm >= np.minimum(shift_mm, depth_mm.max() / 2), lesion.grid, box)
