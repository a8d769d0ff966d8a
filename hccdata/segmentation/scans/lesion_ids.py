"""Names automatic lesions, so that each has one id across phases and readers."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from hccdata.imaging.mask import Mask

BREATHING_MM = 10.0
"""How far a lesion may move between phases, beyond its own radius."""


class Found(NamedTuple):
    image_id: str
    mask: Mask


def lesion_ids(
    found: Sequence[Found], manual: Mapping[str, Sequence[tuple[str, Mask]]], taken: Collection[str]
) -> list[str]:
    """An id for each lesion of one examination. `manual` has the ids and masks that people drew on each image.

    A lesion takes the id of the manual one that it overlaps most, else that of the nearest lesion in another phase,
    else `auto1`, `auto2`... by size, as far as those are not `taken`. No id stands twice on one image.
    """
    ids: dict[int, str] = {}

    def offer(index: int, name: str) -> None:
        if index not in ids and all(
            found[other].image_id != found[index].image_id for other in ids if ids[other] == name
        ):
            ids[index] = name

    overlaps = [
        (-one.mask.shared_voxels(drawn), index, name)
        for index, one in enumerate(found)
        for name, drawn in manual.get(one.image_id, ())
    ]
    for overlap, index, name in sorted(overlaps):
        if overlap:
            offer(index, name)
    centres, radii = (
        np.array([_centre(one.mask) for one in found]),
        np.array([_radius(one.mask) for one in found]),
    )
    fresh = (
        name for number in count(1) if (name := f"auto{number}") not in taken and name not in ids.values()
    )
    for index in np.argsort(-radii, kind="stable").tolist():
        misfit = np.linalg.norm(centres - centres[index], axis=1) + np.abs(radii - radii[index])
        near = [other for other in ids if misfit[other] <= max(radii[other], radii[index]) + BREATHING_MM]
        for other in sorted(near, key=misfit.__getitem__):
            offer(index, ids[other])
        if index not in ids:
            ids[index] = next(fresh)
    return [ids[index] for index in range(len(found))]


def _centre(mask: Mask) -> np.ndarray:
    return mask.grid.cropped(mask.box).to_points(np.argwhere(mask.inside).mean(axis=0)[::-1])


def _radius(mask: Mask) -> float:
    return (750 * mask.volume_ml / np.pi) ** (1 / 3)
