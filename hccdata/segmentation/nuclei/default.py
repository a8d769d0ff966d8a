"""The segmentation that needs no weights."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

from hccdata.segmentation.nuclei.pictures import Picture


def find_nuclei(picture: Picture) -> np.ndarray:
    stain = ndimage.gaussian_filter(picture.stains.amount(picture.rgb, 1, 0.2), 1)
    inside = ndimage.binary_fill_holes(stain > max(threshold_otsu(stain), 0.3))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
    seeds = ndimage.label((depth == ndimage.maximum_filter(depth, 9)) & (depth > 1.5))[0]
    labels = watershed(-depth, seeds, mask=inside).astype(np.int32)
    return np.array(Image.fromarray(labels).resize(picture.shape[::-1], Image.Resampling.NEAREST))
