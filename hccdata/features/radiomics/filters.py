"""The images of each image type, over a region's box only."""

from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk

from hccdata.features.radiomics import laplacian, wavelets
from hccdata.features.radiomics.params import Setting
from hccdata.imaging.mask import Mask
from hccdata.imaging.volume import Volume


def images(
    volume: Volume, region: Mask, image_type: str, setting: Setting, dimensions: int
) -> Iterator[np.ndarray | None]:
    """In the order of `Setting.image_names`. None stands for one that the scan is too small to give."""
    match image_type:
        case "Original":
            yield volume.array[region.box]
        case "Wavelet":
            yield from wavelets.bands(volume.array, region.box, setting)
        case "LoG":
            axes = (2, 1, 0)[:dimensions]
            for sigma in setting.sigma:
                fits = laplacian.fits(region, sigma, axes)
                yield laplacian.of_box(volume.array, region, sigma, axes) if fits else None
        case "Gradient":
            box = region.padded_box(1)
            gradient = sitk.GradientMagnitude(volume.cropped(box).to_image(), setting.gradientUseSpacing)
            yield sitk.GetArrayFromImage(gradient)[region.cropped(box).box]
        case _:
            yield _pointwise(volume.array, region, image_type)


def _pointwise(array: np.ndarray, region: Mask, image_type: str) -> np.ndarray:
    """Each function is scaled so that the image's greatest magnitude stays what it was."""
    peak = max(abs(float(np.nanmin(array))), abs(float(np.nanmax(array)))) or 1.0
    block = array[region.box].astype(np.float64)
    match image_type:
        case "Square":
            return (1 / np.sqrt(peak) * block) ** 2
        case "SquareRoot":
            return np.copysign(np.sqrt(np.abs(block) * peak), block)
        case "Logarithm":
            return np.copysign(np.log(np.abs(block) + 1), block) * (peak / np.log(peak + 1))
        case _:
            return np.exp(np.log(peak) / peak * block)
