"""From a whole scan, and nothing else, to masks on its own grid."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage, special

from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume
from hccdata.segmentation.scans.outlines import LESION, LIVER, Outlines
from hccdata.segmentation.scans.preparation import Preparation
from hccdata.segmentation.scans.resampling import Resampling
from hccdata.segmentation.unet.weights import Design

AIR_HU = -500
MOST_LESIONS = 100
"""A network that finds more has not learned, or is shown another kind of scan."""
_TOUCHING = np.ones((3, 3, 3))


def segment(
    volume: Volume, design: Design, logits_of: Callable[[np.ndarray], np.ndarray], smallest_lesion_ml: float
) -> Outlines:
    """The liver's largest part, and largest first the lesions. Where a liver is found, they must touch it."""
    preparation = Preparation.model_validate(design.preparation)
    scan = preparation.shrunk(volume)
    logits = logits_of(preparation.normalised(scan.values))
    if preparation.modality == "CT":
        # Training seldom visits a scan's empty corners, so a network may say anything there.
        logits = np.where(scan.values < AIR_HU, -np.inf, logits)
    shares = {
        name: scan.as_stored(special.expit(one)) for name, one in zip(design.structures, logits, strict=True)
    }
    liver = next(_parts(shares[LIVER], volume.grid, 1), None) if LIVER in shares else None
    lesions = [
        lesion
        for lesion in (_parts(shares[LESION], volume.grid, MOST_LESIONS) if LESION in shares else ())
        if lesion.volume_ml >= smallest_lesion_ml and (liver is None or lesion.shared_voxels(liver))
    ]
    return Outlines(liver, sorted(lesions, key=lambda lesion: -lesion.voxels))


def _parts(shares: np.ndarray, grid: Grid, most: int) -> Iterator[Mask]:
    """The largest. They are told apart on the network's small grid, and only their boxes go back to the scan's."""
    labels, _ = ndimage.label(shares > 0.5, _TOUCHING)
    boxes, sizes = ndimage.find_objects(labels), np.bincount(labels[labels > 0])[1:]
    for index in np.argsort(-sizes, kind="stable")[:most]:
        box = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in boxes[index])
        own = shares[box] * np.isin(labels[box], (0, index + 1))
        enlarged, within = Resampling(shares.shape, grid.shape).of_part(own, box)
        if (inside := enlarged > 0.5).any():
            yield Mask.of(inside, grid, within)
