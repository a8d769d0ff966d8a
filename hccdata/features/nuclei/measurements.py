"""81 CellProfiler measurements of each nucleus, through cp-measure's numba back end."""

import numpy as np
import polars as pl
from cp_measure.core.numba._feret import get_feret
from cp_measure.core.numba._texture import DELTAS_2D, haralick_all
from cp_measure.core.numba.measureobjectintensity import get_intensity
from cp_measure.core.numba.measureobjectsizeshape import get_zernike

from hccdata.features.nuclei import catalog
from hccdata.features.nuclei.catalog import MICRONS_PER_PIXEL, NUCLEUS_COLUMNS
from hccdata.features.nuclei.roi import summarise
from hccdata.features.nuclei.shape import size_and_shape
from hccdata.kernels.compile import kernel
from hccdata.segmentation.nuclei import segment
from hccdata.segmentation.nuclei.labels import whole_nuclei
from hccdata.segmentation.nuclei.stains import Stains

TEXTURE_LEVELS, TEXTURE_TOP = 32, 1.6
_FROM_PIXELS = {"µm": MICRONS_PER_PIXEL, "µm²": MICRONS_PER_PIXEL**2}
_SCHEMA = {"nucleus": pl.Int32} | dict.fromkeys(
    ["x_um", "y_um", *(one.name for one in NUCLEUS_COLUMNS)], pl.Float32
)


def measure(rgb: np.ndarray, labels: np.ndarray, stains: Stains) -> pl.DataFrame:
    """A row for each label from 1 to N of a picture at 0.25 µm. Positions count from its top left corner."""
    if not (count := labels.max()):
        return pl.DataFrame(schema=_SCHEMA)
    # One type and layout for every kernel: each other would be compiled anew.
    labels = np.require(labels, np.int64, ["C", "W"])
    stain = stains.amount(rgb, haematoxylin=1)
    np.maximum(stain, 0, out=stain)
    shape = size_and_shape(labels) | get_feret(labels) | get_zernike(labels, None, catalog.ZERNIKE_DEGREE)
    values = {f"AreaShape_{name}": value for name, value in shape.items()}
    values |= get_intensity(labels, stain) | _texture(labels, stain)
    columns = {
        "nucleus": np.arange(1, count + 1),
        "x_um": (shape["Center_X"] + 0.5) * MICRONS_PER_PIXEL,
        "y_um": (shape["Center_Y"] + 0.5) * MICRONS_PER_PIXEL,
        **{one.name: values[one.name] * _FROM_PIXELS.get(one.unit or "", 1) for one in NUCLEUS_COLUMNS},
    }
    return pl.DataFrame(columns, schema=_SCHEMA)


def prepare() -> None:
    """Compiles every kernel into the cache on disk, so that workers need not each do it."""
    rgb = np.full((96, 96, 3), (230, 170, 210), np.uint8)
    rgb[16:36, 16:36] = rgb[56:80, 56:80] = (70, 50, 130)
    labels = whole_nuclei(segment(rgb, MICRONS_PER_PIXEL))
    summarise(measure(rgb, labels, Stains.estimate(rgb)), area_mm2=1)


def _texture(labels: np.ndarray, stain: np.ndarray) -> dict[str, np.ndarray]:
    """Means over the four directions, since a section lies on its slide at any angle."""
    levels = _levels(stain)[None]
    return {
        f"Texture_{name}_{step}": values
        for step in catalog.TEXTURE_STEPS
        for name, values in zip(
            catalog.HARALICK,
            haralick_all(labels[None], levels, step * DELTAS_2D, 0.0).mean(axis=0),
            strict=True,
        )
    }


@kernel
def _levels(stain: np.ndarray) -> np.ndarray:
    """From 1, because CellProfiler takes level 0 for background and would skip a pale nucleus's clearings."""
    levels = np.empty(stain.size, np.uint8)
    for index, amount in enumerate(stain.ravel()):
        levels[index] = 1 + min(amount * (TEXTURE_LEVELS / TEXTURE_TOP), TEXTURE_LEVELS - 1)
    return levels.reshape(stain.shape)
