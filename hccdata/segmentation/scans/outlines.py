"""What one reader, or one network, has drawn on a scan."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hccdata.imaging.mask import Mask

LIVER, LESION = "liver", "lesion"


class Outlines(NamedTuple):
    liver: Mask | None
    lesions: list[Mask]

    def whole(self, structure: str) -> Mask | None:
        """All lesions as one mask; or the liver with its lesions, which many liver masks leave out."""
        if structure == LESION:
            return _united(self.lesions) if self.lesions else None
        return self.liver and _united([self.liver, *self.lesions])


class StoredOutlines(NamedTuple):
    """Small enough to send to a worker."""

    liver: Path | None
    lesions: Sequence[Path]

    def read(self) -> Outlines:
        liver = Mask.from_bytes(self.liver.read_bytes()) if self.liver else None
        return Outlines(liver, [Mask.from_bytes(path.read_bytes()) for path in self.lesions])


def _united(masks: Sequence[Mask]) -> Mask:
    spans = zip(*(mask.box for mask in masks), strict=True)
    box = tuple(slice(min(one.start for one in along), max(one.stop for one in along)) for along in spans)
    inside = np.zeros([span.stop - span.start for span in box], bool)
    for mask in masks:
        inside |= mask.to_array(box)
    return Mask(inside, box, masks[0].grid)
