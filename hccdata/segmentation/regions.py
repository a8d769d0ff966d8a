"""The regions that a feature set can name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hccdata.errors import DefinitionError, suggestion
from hccdata.segmentation.whole import WHOLE_REGIONS

if TYPE_CHECKING:
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.volume import Volume
    from hccdata.workspace.zone import ZoneSettings

MAX_WIDTH_MM = 100
ZOT, ZOT_ALL_SLICES = ZONES = ("zot", "zot_all_slices")
ZONE_VERSION = 1
"""Raised whenever the same scan and mask would give another zone of transition."""


@dataclass(frozen=True)
class Region:
    kind: str
    width_mm: float = 0.0

    @classmethod
    def named(cls, name: str) -> Region:
        if name in ("tumor", "liver", *ZONES):
            return cls(name)
        if not (margin := re.fullmatch(r"(shell|ring|dilated)_([0-9]+(?:\.[0-9]+)?)mm", name)):
            width = next(iter(re.findall(r"[0-9]+(?:\.[0-9]+)?", name)), "5")
            margins = [f"{kind}_{width}mm" for kind in ("shell", "ring", "dilated")]
            choices = ["tumor", *margins, *ZONES, "liver", *WHOLE_REGIONS]
            raise DefinitionError(f'"{name}" is not a region. {suggestion(name, choices)}')
        if not 0 < float(margin[2]) <= MAX_WIDTH_MM:
            raise DefinitionError(
                f'region "{name}": the width must be above 0 and at most {MAX_WIDTH_MM} mm.'
            )
        return cls(margin[1], float(margin[2]))

    def of(
        self,
        lesion: Mask,
        liver: Mask | None = None,
        other_lesions: Sequence[Mask] = (),
        volume: Volume | None = None,
        zone: ZoneSettings | None = None,
    ) -> Mask:
        """Raises a DataError where the region has no voxel. A zone of transition needs the `volume`."""
        if self.kind == "tumor":
            return lesion
        if self.kind in ZONES:
            from hccdata.segmentation.zone import zone_of_transition

            assert volume
            return zone_of_transition(volume, lesion, liver, zone, all_slices=self.kind == ZOT_ALL_SLICES)
        from hccdata.segmentation import margins

        if self.kind == "liver":
            return margins.rest_of_liver(liver, [lesion, *other_lesions])
        derive = {"shell": margins.shell, "ring": margins.ring, "dilated": margins.dilated}[self.kind]
        return derive(lesion, self.width_mm, liver)
