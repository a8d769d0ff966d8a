"""Nuclei that another program found or a person drew: a label picture, or outlines in GeoJSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely

from hccdata.errors import DataError, about
from hccdata.imaging.box import Box
from hccdata.ingest.masks.outlines import filled
from hccdata.ingest.slides.geojson import nucleus_outlines
from hccdata.ingest.slides.outlines import content_of
from hccdata.ingest.slides.slide import MOST_PLAIN_PIXELS, read_picture

MOST_MEGABYTES = 500
GEOJSON_ENDINGS = (".geojson", ".json", ".gz", ".zip")


def read_nuclei(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The labels of a whole picture with this height and width."""
    height, width = shape
    return next(nuclei_in(path, (width, height), [Box(0, 0, width, height)], (1, 1), 1))


def nuclei_in(
    path: Path,
    slide_size: Sequence[float],
    boxes: Sequence[Box],
    slide_microns: Sequence[float],
    microns_per_pixel: float,
) -> Iterator[np.ndarray]:
    """The labels of each box at `microns_per_pixel`. The file counts in the slide's pixels, and is read once."""
    places = np.reshape([box.corners for box in boxes], (-1, 2, 2)) / slide_microns
    shapes = [box.shape(microns_per_pixel) for box in boxes]
    with about(path):
        if path.suffix.lower() in GEOJSON_ENDINGS:
            frames = shapely.box(*places.reshape(-1, 4).T)
            shapely.prepare(wanted := shapely.union_all(frames))
            outlines = shapely.STRtree(nucleus_outlines(content_of(path, MOST_MEGABYTES), wanted.intersects))
            for frame, place, shape in zip(frames, places, shapes, strict=True):
                yield _painted(outlines.geometries[np.sort(outlines.query(frame))], place, shape)
        else:
            labels = _label_picture(path)
            scales = np.divide(labels.shape[::-1], slide_size)
            # A mask may be finer or coarser than its picture, but not of another part of it.
            if np.ptp(scales) * min(slide_size) > 1:
                raise DataError(
                    f"the mask has {labels.shape[1]} x {labels.shape[0]} pixels, which does not fit the "
                    f"{slide_size[0]:.0f} x {slide_size[1]:.0f} of its picture. Give a mask of the whole picture."
                )
            for place, shape in zip(places * scales, shapes, strict=True):
                rows, columns = map(_nearest, *place[:, ::-1], shape)
                yield labels.take(rows, 0, mode="clip").take(columns, 1, mode="clip")


def _nearest(start: float, stop: float, count: int) -> np.ndarray:
    return (start + (np.arange(count) + 0.5) * (stop - start) / count).astype(int)


def _painted(outlines: np.ndarray, place: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Where two overlap, the later has the pixels."""
    labels, size = np.zeros(shape, np.int32), np.array(shape[::-1])
    for number, outline in enumerate(outlines, start=1):
        rings = [
            (shapely.get_coordinates(ring) - place[0]) * size / (place[1] - place[0]) - 0.5
            for ring in shapely.get_rings(shapely.get_parts(outline))
        ]
        if rings:
            points = np.concatenate(rings)
            left, top = np.ceil(points.min(axis=0)).clip(0, size).astype(int)
            right, bottom = np.ceil(points.max(axis=0)).clip(0, size).astype(int)
            window = labels[top:bottom, left:right]
            window[filled((ring - (left, top) for ring in rings), window.shape)] = number
    return labels


def _label_picture(path: Path) -> np.ndarray:
    labels = np.squeeze(_array_in(path))
    # InstanSeg gives nuclei and then cells as two planes.
    if labels.ndim == 3 and len(labels) == 2:
        return labels[0]
    if labels.ndim == 3 and labels.shape[2] in (3, 4) and labels.dtype == np.uint8:
        return labels[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    if labels.ndim != 2 or labels.dtype.kind not in "biuf":
        raise DataError(f"the mask is {labels.dtype} of shape {labels.shape}. Give one plane of labels.")
    return labels


def _array_in(path: Path) -> np.ndarray:
    import tifffile

    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r", allow_pickle=False)
        # Pillow reads more of TIFF's compressions, but neither planes nor every type of number.
        with tifffile.TiffFile(path) as tiff:
            if tiff.series[0].size <= 2 * MOST_PLAIN_PIXELS:
                return tiff.asarray()
            raise DataError(
                "the mask is too large to hold in memory. Give a whole slide's nuclei as GeoJSON."
            )
    except (ValueError, OSError, LookupError, EOFError, ImportError):
        if path.suffix.lower() == ".npy":
            raise DataError("it is not a picture of labels. Save one array of numbers.") from None
        return np.asarray(read_picture(path))
