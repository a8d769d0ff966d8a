"""Synthetic H&E slides: a tumour whose nuclei follow the patient's hidden traits, beside bland liver."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import shapely
import tifffile
from PIL import Image, ImageDraw
from scipy.ndimage import uniform_filter

MICRONS_PER_PIXEL = 0.5
TILE = 256
WIDTH, HEIGHT = 1280, 640
# Left, top, right and bottom, in pixels.
AREAS = {"Tumor": (32, 96, 752, 608), "Non-tumor": (752, 96, 1248, 608)}
GLASS = 245
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.30]], np.float32)
NUCLEUS_SPACING_UM = 14
# How much of the tumour's atypia shows in the liver around it.
FIELD_EFFECT = 0.4


def write_slides(folder: Path, patients: pl.DataFrame, random: np.random.Generator) -> None:
    """A slide for each patient, one file of annotations that fits them all, and slides.csv."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.box(*corners).__geo_interface__,
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, corners in AREAS.items()
    ]
    (folder / "areas.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    # A tumour that is uneven on a scan is so under the microscope too.
    seen = (pl.col("atypia") + pl.col("heterogeneity")) / np.sqrt(2)
    for patient, atypia in patients.select("patient_id", seen).iter_rows():
        picture = Image.new("RGB", (WIDTH, HEIGHT), (GLASS,) * 3)
        ImageDraw.Draw(picture).text((32, 28), f"{patient}: not real tissue", "grey", font_size=36)
        stains = STAINS * random.uniform(0.85, 1.15, (2, 1)).astype(np.float32)
        levels = atypia + 0.5, FIELD_EFFECT * atypia - 1.5
        for (left, top, right, bottom), level in zip(AREAS.values(), levels, strict=True):
            rgb = tissue((bottom - top, right - left), level, random, stains)
            picture.paste(Image.fromarray(rgb), (left, top))
        write_tiff(folder / f"{patient}_slide.tif", MICRONS_PER_PIXEL, [(picture.size, tiles_of(picture))])
    slide = pl.col("patient_id") + "_slide.tif"
    patients.select("patient_id", slide=slide, annotations=pl.lit("areas.geojson")).write_csv(
        folder / "slides.csv"
    )


def tissue(
    shape: tuple[int, int], atypia: float, random: np.random.Generator, stains: np.ndarray = STAINS
) -> np.ndarray:
    """RGB pixels. With atypia, nuclei grow larger, more unequal and less round, and their chromatin coarser."""
    grain = random.standard_normal(shape, np.float32)
    fine, coarse = 3 * uniform_filter(grain, 3), 9 * uniform_filter(grain, 9)
    nuclei = uniform_filter(_nuclei(shape, atypia, random), 2)
    haematoxylin = 0.12 + nuclei * (1.3 + 0.2 * np.exp(0.25 * atypia, dtype=np.float32) * fine)
    eosin = (0.45 + 0.04 * coarse + 0.04 * fine) * (1 - 0.6 * nuclei)
    density = np.maximum(np.stack([haematoxylin, eosin], axis=-1) @ stains, 0)
    return (GLASS * np.exp(-density)).astype(np.uint8)


def _nuclei(shape: tuple[int, int], atypia: float, random: np.random.Generator) -> np.ndarray:
    """How darkly each pixel's nucleus is stained: about 1, and 0 between nuclei."""
    step = NUCLEUS_SPACING_UM / MICRONS_PER_PIXEL
    across, down = np.meshgrid(np.arange(0, shape[1] + step, step), np.arange(0, shape[0] + step, step))
    across += random.uniform(-step / 2, step / 2, (len(across), 1))
    centres = (across + 1j * down).reshape(-1, 1)
    count, angles = len(centres), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    centres = centres + random.uniform(-0.2, 0.2, (count, 2)) @ [[step], [1j * step]]
    unevenness = np.exp(0.25 * atypia)
    radii = 3.4 / MICRONS_PER_PIXEL * np.exp(0.07 * atypia + random.normal(0, 0.1 * unevenness, (count, 1)))
    for lobes, depth in ((2, 0.09), (3, 0.03), (5, 0.015)):
        turned = angles + random.uniform(0, 2 * np.pi, (count, 1))
        radii = radii * (1 + random.normal(0, depth * unevenness, (count, 1)) * np.cos(lobes * turned))
    canvas = Image.new("F", shape[::-1])
    draw = ImageDraw.Draw(canvas)
    for outline in centres + radii * np.exp(1j * angles):
        draw.polygon(outline.view(float).tolist(), random.uniform(0.85, 1.15))
    return np.asarray(canvas)


def tiles_of(picture: Image.Image) -> Iterator[bytes]:
    """Row by row, as JPEG."""
    for top, left in product(range(0, picture.height, TILE), range(0, picture.width, TILE)):
        tile = io.BytesIO()
        picture.crop((left, top, left + TILE, top + TILE)).save(tile, "JPEG", quality=85, subsampling=0)
        yield tile.getvalue()


def write_tiff(
    path: Path, microns_per_pixel: float, levels: Iterable[tuple[tuple[int, int], Iterator[bytes]]]
) -> None:
    """A slide that OpenSlide reads, from each level's width and height and its tiles, the finest first."""
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for level, ((width, height), tiles) in enumerate(levels):
            tiff.write(
                tiles,
                shape=(height, width, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                compression="deflate",
                photometric="ycbcr",
                subsampling=(1, 1),
                subfiletype=min(level, 1),
                resolution=(10_000 / microns_per_pixel,) * 2,
                resolutionunit="centimeter",
                description="Synthetic",
                metadata=None,
            )
    # tifffile names a compression only if it has the codec, even for tiles that are compressed already.
    with tifffile.TiffFile(path, mode="r+") as written:
        for page in written.pages:
            page.aspage().tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
