"""What happens to a scan and a region before any filter: normalising, resampling and resegmenting."""

import numpy as np

from hccdata.errors import DataError
from hccdata.features.radiomics import normalisation, resampling
from hccdata.features.radiomics.params import Setting
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume


def prepare(volume: Volume, region: Mask, setting: Setting) -> tuple[Volume, Mask, Mask]:
    """The image that filters see, the region whose intensities count, and the region whose shape does."""
    rescale = normalisation.rescaling(volume, setting)
    if not np.allclose(volume.grid.spacing, resampling.spacing_for(region, setting)):
        volume, region = resampling.resample(volume, region, setting, rescale)
    else:
        if setting.preCrop or (setting.resampledPixelSpacing and setting.interpolator):
            box = region.padded_box(setting.padDistance)
            volume, region = volume.cropped(box), region.cropped(box)
        volume = Volume(rescale(volume.array), volume.grid)
    _check_size(region, setting)
    if not setting.resegmentRange:
        return volume, region, region
    kept = _resegmented(volume, region, setting)
    _check_size(kept, setting)
    # pyradiomics cuts the outline to the box of what is kept, even when told not to resegment the shape.
    return (
        volume,
        kept,
        kept if setting.resegmentShape else Mask(region.to_array(kept.box), kept.box, kept.grid),
    )


def _resegmented(volume: Volume, region: Mask, setting: Setting) -> Mask:
    block = volume.array[region.box]
    intensities, bounds = block[region.inside], sorted(setting.resegmentRange or ())
    if setting.resegmentMode == "relative":
        bounds = [intensities.max() * bound for bound in bounds]
    elif setting.resegmentMode == "sigma":
        bounds = [intensities.mean() + intensities.std() * bound for bound in bounds]
    lowest, highest = (*bounds, np.inf)[:2]
    kept = region.inside & (block >= lowest) & (block <= highest)
    if np.count_nonzero(kept) < 2:
        raise DataError(
            f"resegmentRange keeps intensities from {lowest:.4g} to {highest:.4g}, but the region's run from "
            f"{intensities.min():.4g} to {intensities.max():.4g}, so under two voxels are left. Widen it."
        )
    return Mask.of(kept, region.grid, region.box)


def _check_size(region: Mask, setting: Setting) -> None:
    dimensions = sum(extent > 1 for extent in region.inside.shape)
    if dimensions == 0:
        raise DataError("the mask is a single voxel, which has no shape or texture.")
    if dimensions < setting.minimumROIDimensions:
        raise DataError(
            f"the mask extends in {dimensions} dimension(s), and minimumROIDimensions is "
            f"{setting.minimumROIDimensions}. Correct the mask or lower the setting."
        )
    if setting.minimumROISize and region.voxels <= setting.minimumROISize:
        raise DataError(f"the mask has {region.voxels} voxels, no more than minimumROISize.")
