"""The regions that a feature set can name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hccdata.errors import DefinitionError, suggestion

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask

MAX_WIDTH_MM = 100


@dataclass(frozen=True)
class Region:
    kind: str
    width_mm: float = 0.0

    @classmethod
    def named(cls, name: str) -> Region:
        if name in ("tumor", "liver"):
            return cls(name)
        if not (margin := re.fullmatch(r"(shell|ring|dilated)_([0-9]+(?:\.[0-9]+)?)mm", name)):
            width = next(iter(re.findall(r"[0-9]+(?:\.[0-9]+)?", name)), "5")
            choices = ["tumor", *(f"{kind}_{width}mm" for kind in ("shell", "ring", "dilated")), "liver"]
            raise DefinitionError(f'"{name}" is not a region. {suggestion(name, choices)}')
        if not 0 < float(margin[2]) <= MAX_WIDTH_MM:
            raise DefinitionError(
                f'region "{name}": the width must be above 0 and at most {MAX_WIDTH_MM} mm.'
            )
        return cls(margin[1], float(margin[2]))

    def of(self, lesion: Mask, liver: Mask | None = None, other_lesions: Sequence[Mask] = ()) -> Mask:
        """Raises a DataError where the region has no voxel."""
        if self.kind == "tumor":
            return lesion
        from hccdata.segmentation import margins

        if self.kind == "liver":
            return margins.rest_of_liver(liver, [lesion, *other_lesions])
        derive = {"shell": margins.shell, "ring": margins.ring, "dilated": margins.dilated}[self.kind]
        return derive(lesion, self.width_mm, liver)
