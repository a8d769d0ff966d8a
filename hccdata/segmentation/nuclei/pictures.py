"""A picture of tissue, checked and brought to the resolution at which nuclei are found."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from hccdata.errors import DataError
from hccdata.ingest.slides.files import CREDIBLE_MICRONS, is_credible
from hccdata.segmentation.nuclei.stains import Stains

WORKING_MICRONS = 0.5


@dataclass(frozen=True)
class Picture:
    rgb: np.ndarray
    """At `WORKING_MICRONS` per pixel."""
    stains: Stains
    shape: tuple[int, int]
    """The rows and columns that it came with, and that its labels get."""

    @classmethod
    def of(cls, pixels: np.ndarray, microns_per_pixel: float, stains: Stains | None = None) -> Picture:
        if not is_credible(microns_per_pixel):
            raise DataError(
                f"Nuclei cannot be found at {microns_per_pixel} µm per pixel. Give the scan's pixel size, within "
                f"{CREDIBLE_MICRONS}: about 0.25 for a scan at 40x, 0.5 at 20x."
            )
        image = _opaque(np.asarray(pixels))
        width, height = (max(round(side * microns_per_pixel / WORKING_MICRONS), 1) for side in image.size)
        rgb = np.array(image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1))
        return cls(rgb, stains or Stains.estimate(rgb), (image.height, image.width))


def _opaque(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
        raise DataError(
            f"The picture is {pixels.dtype} of shape {pixels.shape}. Nuclei are found by their colour: "
            "give 8-bit RGB or RGBA, of shape (height, width, 3 or 4)."
        )
    image = Image.fromarray(pixels)
    if image.mode == "RGBA":
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return image
