"""The built-in engine: filters the region's box, then computes each enabled class of features."""

from collections.abc import Iterator, Sequence

import numpy as np

from hccdata.errors import DataError
from hccdata.features.radiomics import first_order, shape, texture, wavelets
from hccdata.features.radiomics.grey_levels import discretise
from hccdata.features.radiomics.lattice import Lattice
from hccdata.features.radiomics.params import Params, Setting
from hccdata.imaging.grid import Grid
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume


def extract(volume: Volume, region: Mask, params: Params) -> dict[str, float]:
    _check_size(region, params.setting)
    if params.setting.preCrop:
        box = region.padded_box(params.setting.padDistance)
        volume, region = volume.cropped(box), region.cropped(box)
    enabled = params.features()
    result: dict[str, float] = {}

    def keep(image: str, family: str, values: dict[str, float]) -> None:
        result.update({f"{image}_{family}_{name}": values[name] for name in enabled[family]})

    if "shape" in enabled:
        keep("original", "shape", shape.features(region))
    if enabled.keys() <= {"shape", "shape2D"}:
        return result
    lattice = Lattice(region.inside)
    for image_type, setting in params.image_types().items():
        for image, block in _filtered(volume, region, image_type, setting):
            intensities = lattice.gather(block)
            ordered = np.sort(intensities)
            grey = discretise(intensities, ordered, lattice, setting)
            if "firstorder" in enabled:
                shift, voxel_mm3 = setting.voxelArrayShift, region.grid.voxel_mm3
                keep(image, "firstorder", first_order.features(ordered, grey.counts, shift, voxel_mm3))
            for family, values in texture.features(grey, lattice, enabled):
                keep(image, family, values)
    return result


def compile_kernels() -> None:
    """Fills numba's cache on disk, so that workers load the kernels instead of each compiling them."""
    grid = Grid((3, 3, 3), (1.0, 1.0, 1.0))
    everything = Params.model_validate({"imageType": {"Original": {}, "Wavelet": {}}})
    for pixel_type in (np.int16, np.float32):
        volume = Volume(np.arange(27, dtype=pixel_type).reshape(grid.shape), grid)
        extract(volume, Mask.of(np.ones(grid.shape, bool), grid), everything)


def _filtered(
    volume: Volume, region: Mask, image_type: str, setting: Setting
) -> Iterator[tuple[str, np.ndarray]]:
    """Each image of a type by name, over the region's box only."""
    if image_type == "Original":
        yield "original", volume.array[region.box]
    else:
        for band, block in wavelets.bands(volume.array, region.box, setting.wavelet):
            yield f"wavelet-{band}", block


def _check_size(region: Mask, setting: Setting) -> None:
    extents: Sequence[int] = region.inside.shape
    dimensions = sum(extent > 1 for extent in extents)
    if dimensions == 0:
        raise DataError("the mask is a single voxel, which has no shape or texture.")
    if dimensions < setting.minimumROIDimensions:
        raise DataError(
            f"the mask extends in {dimensions} dimension(s), and minimumROIDimensions is "
            f"{setting.minimumROIDimensions}. Correct the mask or lower the setting."
        )
    if setting.minimumROISize and region.voxels <= setting.minimumROISize:
        raise DataError(f"the mask has {region.voxels} voxels, no more than minimumROISize.")
