"""Nuclei in pictures of tissue stained with haematoxylin and eosin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hccdata.lazy import submodules_of

if TYPE_CHECKING:
    import numpy as np

    from hccdata.segmentation.nuclei.stains import Stains

__getattr__ = submodules_of(__name__)


def segment(rgb: np.ndarray, microns_per_pixel: float, stains: Stains | None = None) -> np.ndarray:
    """Labels 1 to N on the picture's own pixels, 0 between nuclei. It needs no weights.

    `stains` are those of the slide that the picture is from; without them, they are estimated from the picture.
    """
    from hccdata.segmentation.nuclei.default import find_nuclei
    from hccdata.segmentation.nuclei.pictures import Picture

    return find_nuclei(Picture.of(rgb, microns_per_pixel, stains))
