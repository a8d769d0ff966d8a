"""The built-in engine: prepares and filters the region's box, then computes each enabled class of features."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS, which kernels call, must be loaded for its threads to be found)
from threadpoolctl import ThreadpoolController

from hccdata.features.extractor import Measured
from hccdata.features.radiomics import filters, first_order, outline, shape, texture
from hccdata.features.radiomics.grey_levels import discretise, why_so_few
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.params import Params
from hccdata.features.radiomics.preparation import prepare
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

_LIBRARIES = ThreadpoolController()

Class = tuple[str, str, dict[str, float]]
"""The name of an image, a class of features, and that class's values on that image."""


def extract(volume: Volume, region: Mask, params: Params, dimensions: int = 3) -> Measured:
    """With `dimensions` 2, the volume is a picture held as one slice, and `params` are `for_pictures`."""
    enabled, measured = params.features(), Measured()
    if params.setting.resampledPixelSpacing and not params.setting.interpolator:
        measured.remarks.append("nothing is resampled, because interpolator is blank. Name one.")
    # The matrices are small: threads would spend longer waiting for each other than working.
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        volume, region, silhouette = prepare(volume, region, params.setting)
        for image, family, values in chain(
            _of_form(silhouette, params, measured.remarks),
            _of_intensities(volume, region, params, dimensions, measured.remarks),
        ):
            measured.update({f"{image}_{family}_{name}": values[name] for name in enabled[family]})
    return measured


def compile_kernels(params: Params) -> None:
    """Fills numba's cache on disk with what `params` need, so that workers load it instead of each compiling."""
    # A toy scan would not survive the user's resampling, resegmentation or bin width.
    kept = {"force2D", "weightingNorm", "symmetricalGLCM"}
    image_types = {
        name: own.model_dump(include=kept) | {"sigma": 1} for name, own in params.image_types().items()
    }
    toy = Params.model_validate({"imageType": image_types, "featureClass": params.features()})
    grid = Grid((5, 5, 5), (1.0, 1.0, 1.0))
    for pixel_type in (np.int16, np.float32, np.float64):
        volume = Volume(np.arange(125, dtype=pixel_type).reshape(grid.shape) ** 2, grid)
        extract(volume, Mask.of(np.ones(grid.shape, bool), grid), toy)


def _of_form(region: Mask, params: Params, remarks: list[str]) -> Iterator[Class]:
    enabled, flat_axis = params.features(), params.setting.force2Ddimension
    if "shape" in enabled:
        yield "original", "shape", shape.features(region)
    if "shape2D" in enabled and region.inside.shape[flat_axis] == 1:
        yield "original", "shape2D", outline.features(region, flat_axis)
    elif "shape2D" in params.featureClass:
        remarks.append("shape2D is left out: it needs force2D and a mask on a single slice.")


def _of_intensities(
    volume: Volume, region: Mask, params: Params, dimensions: int, remarks: list[str]
) -> Iterator[Class]:
    enabled, lattice_for = params.features(), cache(partial(Lattice, region))
    if enabled.keys() <= {"shape", "shape2D"}:
        return
    for image_type, setting in params.image_types().items():
        lattice = lattice_for(tuple(setting.distances), setting.flat_axis)
        names, blocks = (
            setting.image_names(image_type),
            filters.images(volume, region, image_type, setting, dimensions),
        )
        if not names:
            remarks.append("LoG is left out: it has no sigma. Add one, as in `sigma: [1.0, 3.0]`.")
        for image, block in zip(names, blocks, strict=True):
            if block is None:
                remarks.append(f"{image} is left out: the scan has too few slices for that sigma.")
                continue
            intensities = lattice.gather(block)
            ordered = np.sort(intensities)
            grey = discretise(image, intensities, ordered, lattice, setting)
            # Few levels are usual in a filtered image, and say nothing against the bin width.
            if image == "original" and len(grey.levels) <= 2 and not setting.binCount:
                remarks.append(why_so_few(float(ordered[0]), float(ordered[-1]), setting.binWidth))
            if "firstorder" in enabled:
                shift, voxel_mm3 = setting.voxelArrayShift, region.grid.voxel_mm3
                yield image, "firstorder", first_order.features(ordered, grey.counts, shift, voxel_mm3)
            for family, values in texture.features(grey, lattice, setting, enabled):
                yield image, family, values
