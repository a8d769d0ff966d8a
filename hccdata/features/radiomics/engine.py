"""The built-in engine: prepares and filters the region's box, then computes each enabled class of features."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS, which kernels call, must be loaded for its threads to be found)
from threadpoolctl import ThreadpoolController

from hccdata.features.extractor import Measured
from hccdata.features.radiomics import filters, first_order, outline, shape, texture
from hccdata.features.radiomics.grey_levels import discretise
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.params import Params, Setting
from hccdata.features.radiomics.preparation import prepare
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume

_LIBRARIES = ThreadpoolController()


def extract(volume: Volume, region: Mask, params: Params, dimensions: int = 3) -> Measured:
    """With `dimensions` 2, the volume is a picture held as one slice, and `params` are `for_pictures`."""
    # Our matrices are small: threads would spend longer waiting for each other than working.
    with _LIBRARIES.limit(limits=1, user_api="blas"):
        return _extract(volume, region, params, dimensions)


def _extract(volume: Volume, region: Mask, params: Params, dimensions: int) -> Measured:
    volume, region, silhouette = prepare(volume, region, params.setting)
    enabled, measured = params.features(), Measured()

    def keep(image: str, family: str, values: dict[str, float]) -> None:
        measured.update({f"{image}_{family}_{name}": values[name] for name in enabled[family]})

    if params.setting.resampledPixelSpacing and not params.setting.interpolator:
        measured.remarks.append(
            "nothing is resampled, because interpolator is blank. Name one, or remove the key."
        )
    if "shape" in enabled:
        keep("original", "shape", shape.features(silhouette))
    if "shape2D" in enabled and silhouette.inside.shape[params.setting.force2Ddimension] == 1:
        keep("original", "shape2D", outline.features(silhouette, params.setting.force2Ddimension))
    elif "shape2D" in params.featureClass:
        measured.remarks.append("shape2D is left out: it needs force2D and a mask on a single slice.")
    if enabled.keys() <= {"shape", "shape2D"}:
        return measured

    lattice_for = cache(partial(Lattice, region))
    for image_type, setting in params.image_types().items():
        lattice = lattice_for(tuple(setting.distances), setting.flat_axis)
        if not (names := setting.image_names(image_type)):
            measured.remarks.append("LoG is left out: it has no sigma. Add one, as in `sigma: [1.0, 3.0]`.")
        for image, block in zip(
            names, filters.images(volume, region, image_type, setting, dimensions), strict=True
        ):
            if block is None:
                measured.remarks.append(f"{image} is left out: the scan has too few slices for that sigma.")
                continue
            remarks = measured.remarks if image_type == "Original" else []
            for family, values in _of_image(block, lattice, setting, enabled, remarks):
                keep(image, family, values)
    return measured


def _of_image(
    block: np.ndarray,
    lattice: Lattice,
    setting: Setting,
    enabled: Mapping[str, Sequence[str]],
    remarks: list[str],
) -> Iterator[tuple[str, dict[str, float]]]:
    intensities = lattice.gather(block)
    ordered = np.sort(intensities)
    grey = discretise(intensities, ordered, lattice, setting)
    remarks += grey.remarks
    if "firstorder" in enabled:
        voxel_mm3 = lattice.region.grid.voxel_mm3
        yield "firstorder", first_order.features(ordered, grey.counts, setting.voxelArrayShift, voxel_mm3)
    yield from texture.features(grey, lattice, setting, enabled)


def compile_kernels(params: Params) -> None:
    """Fills numba's cache on disk with what `params` need, so that workers load it instead of each compiling."""
    grid = Grid((5, 5, 5), (1.0, 1.0, 1.0))
    region = Mask.of(np.ones(grid.shape, bool), grid)
    filtering = {
        "wavelet",
        "force2D",
        "force2Ddimension",
        "distances",
        "weightingNorm",
        "symmetricalGLCM",
        "gldm_a",
    }
    image_types = {
        name: setting.model_dump(include=filtering) | {"sigma": [1.0]}
        for name, setting in params.image_types().items()
    }
    small = Params.model_validate({"imageType": image_types, "featureClass": params.features()})
    for pixel_type in (np.int16, np.float32, np.float64):
        extract(Volume(np.arange(125, dtype=pixel_type).reshape(grid.shape) ** 2, grid), region, small)
