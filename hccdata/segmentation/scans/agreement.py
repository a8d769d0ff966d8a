"""How well automatic masks agree with manual ones."""

from math import prod

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from hccdata.imaging.mask import Mask
from hccdata.segmentation.scans.outlines import LESION, Outlines

DETECTION_IOU = 0.1


def agreement(manual: Outlines, automatic: Outlines, structure: str) -> dict[str, float] | None:
    """None where the structure was not drawn by hand."""
    drawn, found = manual.whole(structure), automatic.whole(structure)
    if drawn is None:
        return None
    return (
        _overlap(drawn, found)
        | (_distances(drawn, found) if found else {})
        | (_detection(drawn, automatic.lesions) if structure == LESION else {})
    )


def _overlap(drawn: Mask, found: Mask | None) -> dict[str, float]:
    total, own, theirs = prod(drawn.grid.size), drawn.voxels, found.voxels if found else 0
    both = drawn.shared_voxels(found) if found else 0
    either = own + theirs - both
    accuracy = (total - either + both) / total
    by_chance = (own * theirs + (total - own) * (total - theirs)) / total**2
    return {
        "dice": 2 * both / (own + theirs),
        "mean_iou": (both / either + (total - either) / max(total - both, 1)) / 2,
        "accuracy": accuracy,
        "kappa": (accuracy - by_chance) / (1 - by_chance or 1),
    }


def _distances(drawn: Mask, found: Mask) -> dict[str, float]:
    """Between border voxels. A tree over those costs far less than a distance map of a liver's whole box."""
    own, theirs = _border_mm(drawn), _border_mm(found)
    ways = [KDTree(to, balanced_tree=False).query(start)[0] for start, to in ((own, theirs), (theirs, own))]
    return {
        "surface_distance_mm": float(np.concatenate(ways).mean()),
        "hausdorff_95_mm": max(float(np.percentile(way, 95)) for way in ways),
    }


def _border_mm(mask: Mask) -> np.ndarray:
    border = np.argwhere(mask.inside & ~ndimage.binary_erosion(mask.inside))
    return mask.grid.cropped(mask.box).to_points(border[:, ::-1])


def _detection(drawn: Mask, found: list[Mask]) -> dict[str, float]:
    """One manual mask often holds several nodules, so its separate parts are the lesions to find."""
    parts, count = ndimage.label(drawn.inside, np.ones((3, 3, 3)))
    sizes = np.bincount(parts[drawn.inside])[1:]
    is_hit = np.zeros((len(found), count), bool)
    for hits, lesion in zip(is_hit, found, strict=True):
        shared = np.bincount(parts[lesion.to_array(drawn.box)], minlength=count + 1)[1:]
        hits[:] = shared >= DETECTION_IOU * (sizes + lesion.voxels - shared)
    return {
        "lesions": count,
        "detected": int(is_hit.any(axis=0).sum()),
        "false_positives": int((~is_hit.any(axis=1)).sum()),
    }
