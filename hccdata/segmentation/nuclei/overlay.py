"""A picture of outlines over their tissue."""

import io

import numpy as np
from PIL import Image

SIDE_PIXELS, CLOSE_UP_PIXELS, GAP_PIXELS = 600, 400, 8
OUTLINE = (0, 255, 90)


def overlay(rgb: np.ndarray, labels: np.ndarray) -> bytes:
    """A JPEG of the whole picture. One that had to be reduced has its centre beside it, to show single outlines."""
    centre = tuple(
        slice(max(side - CLOSE_UP_PIXELS, 0) // 2, (side + CLOSE_UP_PIXELS) // 2) for side in labels.shape
    )
    page = _panel(rgb, labels)
    if max(labels.shape) > SIDE_PIXELS:
        close_up = _panel(rgb[centre], labels[centre])
        whole, left = page, page.width + GAP_PIXELS
        page = Image.new("RGB", (left + close_up.width, max(whole.height, close_up.height)), "white")
        page.paste(whole)
        page.paste(close_up, (left, 0))
    jpeg = io.BytesIO()
    page.save(jpeg, "JPEG", quality=80, subsampling=0)
    return jpeg.getvalue()


def _panel(rgb: np.ndarray, labels: np.ndarray) -> Image.Image:
    size = [max(side * SIDE_PIXELS // max(labels.shape), 1) for side in labels.shape[::-1]]
    picture = np.array(Image.fromarray(rgb).resize(size, Image.Resampling.BILINEAR, reducing_gap=1))
    areas = np.array(
        Image.fromarray(labels.astype(np.int32, copy=False)).resize(size, Image.Resampling.NEAREST)
    )
    picture[:-1, :-1][(areas[:-1, :-1] != areas[1:, :-1]) | (areas[:-1, :-1] != areas[:-1, 1:])] = OUTLINE
    return Image.fromarray(picture)
