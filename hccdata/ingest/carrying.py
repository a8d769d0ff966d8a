"""Carries a stored mask to another phase. It runs in a worker."""

from pathlib import Path
from typing import Any

from hccdata.errors import about
from hccdata.ingest.image_source import ImageSource
from hccdata.ingest.inspection import described


def carry(source: ImageSource, mask: Path, liver: Path | None, target: ImageSource) -> dict[str, Any]:
    from hccdata.imaging.mask import Mask
    from hccdata.imaging.registration import clipped_to, moved, register, shift_mm

    lesion, volume = Mask.from_bytes(mask.read_bytes()), target.read()
    with about(target.path):
        motion = register(source.read(), lesion, volume)
        found = described(moved(lesion, motion).on(volume.grid)) | {"shift_mm": shift_mm(motion)}
        if liver:
            organ = moved(Mask.from_bytes(liver.read_bytes()), motion)
            found["liver_blob"] = clipped_to(organ, volume.grid).to_bytes()
    return found
