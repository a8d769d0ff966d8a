"""A picture of a slide with its areas and ROIs."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw

from hccdata.imaging.box import Box

LONGEST_SIDE = 1200
COLOURS = {"tumor": "#0050ff", "non_tumor": "#00a050", "unknown": "#e08000", "rejected": "#202020"}


def slide_thumbnail(
    overview: np.ndarray,
    microns_per_pixel: float,
    areas: Mapping[str, str],
    rois: Iterable[Mapping[str, Any]],
) -> bytes:
    """A JPEG. `areas` has each tissue's outline as well-known text, and `rois` are rows of that view."""
    picture = Image.fromarray(overview)
    draw = ImageDraw.Draw(picture)
    for tissue, outline in areas.items():
        for ring in shapely.get_rings(shapely.get_parts(shapely.from_wkt(outline))):
            points = shapely.get_coordinates(ring) / microns_per_pixel
            draw.line(points.ravel().tolist(), COLOURS[tissue], 3)
    # Accepted ROIs are drawn last, over the rejected ones that they overlap.
    for roi in sorted(rois, key=lambda roi: not roi["rejected"]):
        left, top, right, bottom = np.divide(
            Box(*map(roi.__getitem__, Box._fields)).corners, microns_per_pixel
        )
        colour = COLOURS["rejected" if roi["rejected"] else roi["tissue"]]
        draw.rectangle((left, top, right, bottom), outline=colour, width=2 if roi["rejected"] else 5)
        label = f"{roi['roi']} {roi['rejected'] or ''}"
        draw.text((left + 8, top + 6), label, colour, font_size=20, stroke_width=2, stroke_fill="white")
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85, subsampling=0)
    return jpeg.getvalue()
