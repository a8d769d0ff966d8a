"""A picture with its outlines, as training keeps it in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOST_LANDMARKS = 2000


@dataclass(frozen=True, eq=False)
class Example:
    picture: np.ndarray
    """float16, by channel and then (z,) y, x. Normalised to about unit spread; what lies beyond it counts as 0."""
    targets: np.ndarray
    """uint8, by structure: how much of each voxel belongs to it, out of 255. Structures may overlap."""
    is_outlined: np.ndarray
    """By structure. One that nobody outlined in this picture is not learned from it."""
    landmarks: list[np.ndarray]
    """For each structure that is present, some of its voxels: patches seek them out, so rare ones are seen."""

    @classmethod
    def of(cls, picture: np.ndarray, targets: Sequence[np.ndarray | None]) -> Example:
        """Each target is boolean or between 0 and 1, or None where the structure was not outlined."""
        shares = np.zeros((len(targets), *picture.shape[1:]), np.uint8)
        landmarks = []
        for share, target in zip(shares, targets, strict=True):
            if target is not None and target.any():
                share[:] = np.rint(target * np.float32(255))
                inside = np.argwhere(share >= share.max() / 2)
                landmarks.append(inside[:: len(inside) // MOST_LANDMARKS + 1].copy())
        is_outlined = np.array([target is not None for target in targets])
        return cls(picture.astype(np.float16), shares, is_outlined, landmarks)
