"""A picture of a mask over its scan."""

import io
import textwrap

import numpy as np

from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

SIDE_PIXELS = 256
LIVER_WINDOW_HU = (-100, 250)
OUTLINE, REGION_OUTLINE = (255, 80, 60), (60, 230, 120)


def thumbnail(volume: Volume, mask: Mask, is_ct: bool, region: Mask | None = None, note: str = "") -> bytes:
    """A PNG of the axial slice where the mask is largest, whole and close up, as radiologists view it."""
    from PIL import Image, ImageDraw

    volume, mask = volume.canonical(), mask.canonical()
    level, widest = mask.largest_slice, region.canonical() if region else mask
    plane = np.nan_to_num(volume.array[level].astype(np.float32))
    whole = (slice(level, level + 1), *(slice(0, length) for length in plane.shape))
    areas = {REGION_OUTLINE: widest.to_array(whole)[0], OUTLINE: mask.to_array(whole)[0]}
    # CT that was saved already windowed has no air at -1000.
    low, high = LIVER_WINDOW_HU if is_ct and plane.min() < -500 else np.percentile(plane, (0.5, 99.5))
    grey = (np.clip((plane - low) / ((high - low) or 1), 0, 1) * 255).astype(np.uint8)
    close_up = widest.padded_box(max(mask.inside.shape[1:]) // 3 + 4)[1:]
    page = Image.new("RGB", (2 * SIDE_PIXELS, SIDE_PIXELS))
    for column, box in enumerate([(slice(None), slice(None)), close_up]):
        panel = _panel(
            grey[box], {colour: area[box] for colour, area in areas.items()}, mask.grid.spacing[:2]
        )
        corner = (SIDE_PIXELS - np.array(panel.shape[1::-1])) // 2 + (column * SIDE_PIXELS, 0)
        page.paste(Image.fromarray(panel), tuple(corner.tolist()))
    ImageDraw.Draw(page).text((4, 2), textwrap.fill(note, 48), "white", stroke_width=1, stroke_fill="black")
    png = io.BytesIO()
    page.save(png, "PNG")
    return png.getvalue()


def _panel(
    grey: np.ndarray, areas: dict[tuple[int, int, int], np.ndarray], spacing: tuple[float, ...]
) -> np.ndarray:
    from PIL import Image
    from scipy.ndimage import binary_erosion

    extent = np.multiply(grey.shape[::-1], spacing)
    size = tuple(np.maximum(extent * SIDE_PIXELS / extent.max(), 1).astype(int).tolist())
    picture = np.array(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR).convert("RGB"))
    for colour, inside in areas.items():
        area = np.array(Image.fromarray(inside).resize(size, Image.Resampling.NEAREST))
        picture[area & ~binary_erosion(area)] = colour
    return picture
