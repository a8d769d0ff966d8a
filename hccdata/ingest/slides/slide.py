"""Reads any part of a slide, or of a plain picture, at any pixel size."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from hccdata.errors import DataError, about
from hccdata.imaging.box import Box
from hccdata.ingest.slides.files import CREDIBLE_MICRONS, SLIDE_ENDINGS, is_credible

MOST_PLAIN_PIXELS = 80_000_000
# A large box is read in parts with at most this side, so that no slide is ever in memory whole.
PART_PIXELS = 4096
# A level that is this much coarser than asked for will do: the next finer one has 4 to 16 times the pixels.
LEVEL_TOLERANCE = 1.05
_REMEDY = "Copy it again, or export it from its scanner's program as SVS or a tiled, pyramidal TIFF."


class NoPixelSize(DataError):
    pass


class Slide:
    def __init__(self, reader: openslide.AbstractSlide, stated: tuple[float, float] | None) -> None:
        """`stated` is the size of a pixel along x and y, where the manifest or a plain picture gives it."""
        self._reader = reader
        self.properties = reader.properties
        self.vendor = self.properties.get("openslide.vendor", "picture")
        self.origin = self._pair("openslide.bounds-x", "openslide.bounds-y") or (0, 0)
        """The pixel of the file at which the scanned area starts."""
        self.size = self._pair("openslide.bounds-width", "openslide.bounds-height") or reader.dimensions
        microns = stated or self._pair("openslide.mpp-x", "openslide.mpp-y")
        if not (microns and all(map(is_credible, microns))):
            found = f"{microns[0]:.4g} µm, outside {CREDIBLE_MICRONS}" if microns else "not recorded"
            raise NoPixelSize(
                f'its pixel size is {found}. Give it in the manifest\'s column "microns_per_pixel": '
                "about 0.25 for a scan at 40x, 0.5 at 20x."
            )
        self.microns_per_pixel = np.array(microns)
        self.whole = Box(0, 0, *(self.microns_per_pixel * self.size).tolist())

    def read(self, box: Box, microns_per_pixel: float) -> np.ndarray:
        """RGB pixels. What is transparent, having never been scanned, is white."""
        height, width = box.shape(microns_per_pixel)
        shrink = microns_per_pixel / self.microns_per_pixel.max()
        level = self._reader.get_best_level_for_downsample(shrink * LEVEL_TOLERANCE)
        part = max(int(PART_PIXELS * self._reader.level_downsamples[level] / shrink), 1)
        if max(height, width) <= part:
            return self._resampled(np.reshape(box.corners, (2, 2)), level, (width, height))
        rgb = np.empty((height, width, 3), np.uint8)
        for top, left in product(range(0, height, part), range(0, width, part)):
            target = rgb[top : top + part, left : left + part]
            size = target.shape[1], target.shape[0]
            shares = np.add([(0, 0), size], (left, top)) / (width, height)
            target[:] = self._resampled(box[:2] + shares * box[2:], level, size)
        return rgb

    def _resampled(self, corners_um: np.ndarray, level: int, size: tuple[int, int]) -> np.ndarray:
        downsample = self._reader.level_downsamples[level]
        # Rounded, or a box that lies on the pixels would be interpolated for its error in the last place.
        corners = ((corners_um / self.microns_per_pixel + self.origin) / downsample).round(3)
        first = np.floor(corners[0])
        extent = [max(math.ceil(one), 1) for one in corners[1] - first]
        x, y = np.round(first * downsample).astype(int).tolist()
        region = self._reader.read_region((x, y), level, (extent[0], extent[1]))
        if region.getchannel("A").getextrema() != (255, 255):
            region = Image.alpha_composite(Image.new("RGBA", region.size, "white"), region)
        within = tuple(np.minimum(corners - first, extent).ravel().tolist())
        return np.asarray(
            region.convert("RGB").resize(size, Image.Resampling.BICUBIC, within, reducing_gap=2)
        )

    def _pair(self, *names: str) -> tuple[float, ...] | None:
        has_both = all(name in self.properties for name in names)
        return tuple(float(self.properties[name]) for name in names) if has_both else None


@contextmanager
def open_slide(path: Path, microns_per_pixel: float | None = None) -> Iterator[Slide]:
    """A pixel size that is given overrules the file's."""
    given = (microns_per_pixel, microns_per_pixel) if microns_per_pixel else None
    with about(path):
        try:
            if openslide.OpenSlide.detect_format(path):
                with openslide.OpenSlide(path) as reader:
                    yield Slide(reader, given)
            elif path.suffix.lower() in SLIDE_ENDINGS:
                # Some are TIFF files, whose first page is only an overview or the label.
                raise DataError(f"it is damaged, or a kind of slide that OpenSlide cannot read. {_REMEDY}")
            else:
                picture = read_picture(path)
                if Image.getmodebase(picture.mode) == "L":
                    raise DataError("the picture is grey. List the colour picture of the stained tissue.")
                dpi = [float(one) for one in picture.info.get("dpi", ())]
                stated = (25_400 / dpi[0], 25_400 / dpi[1]) if dpi and min(dpi) > 1 else None
                yield Slide(openslide.ImageSlide(picture.convert("RGBA")), given or stated)
        except openslide.OpenSlideError as error:
            raise DataError(
                f"the slide is damaged, incomplete or not supported ({error}). {_REMEDY}"
            ) from None


def read_picture(path: Path) -> Image.Image:
    """One that is not tiled, and can only be read whole."""
    try:
        # Pillow warns of large pictures and of tags that it does not understand.
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            if math.prod(picture.size) > MOST_PLAIN_PIXELS:
                raise Image.DecompressionBombError
            picture.load()
            return picture
    except Image.DecompressionBombError:
        raise DataError(
            f"it is not tiled, and over the limit of {MOST_PLAIN_PIXELS // 10**6} megapixels for such a picture. "
            "Save it as a tiled, pyramidal TIFF."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise DataError(
            "it is damaged, or neither a slide that OpenSlide reads nor a PNG, JPEG or TIFF picture. "
            "Copy it again, or convert it."
        ) from None
