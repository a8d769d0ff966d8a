"""The segmentation that needs no weights: trace an outline round every dark spot, and keep the best that do not overlap.

It follows edges and sets no threshold on darkness, so pale and dark nuclei are found side by side. Lengths are in
working pixels. The constants were tuned on eight tiles of MoNuSeg.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from hccdata.kernels.compile import kernel
from hccdata.segmentation.nuclei.outlines import edge_profiles, trace
from hccdata.segmentation.nuclei.painting import paint
from hccdata.segmentation.nuclei.pictures import Picture

EOSIN = -0.2
SATURATION = 1.5
SPOT_SIGMAS = (2.0, 3.2, 5.1, 8.2)
FAINTEST_SPOT = 0.02
REACH_SIGMAS = 5
DARKNESS, UNEVENNESS, ODD_SIZE, BEST_AREA = 0.17, 0.8, 0.055, 310
LOWEST_SCORE = 0.41


def find_nuclei(picture: Picture) -> np.ndarray:
    stain = np.maximum(picture.stains.amount(picture.rgb, haematoxylin=1, eosin=EOSIN), 0)
    # Otherwise the edge of a nucleolus would count for more than that of the pale nucleus round it.
    stain = np.expm1(-SATURATION * stain) / float(np.expm1(-SATURATION))
    outlines = trace(stain, _spots(stain))
    scores = _scores(stain, outlines)
    best_first = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > LOWEST_SCORE)]
    zoom = np.divide(picture.shape, stain.shape)
    return paint((outlines[best_first] + 0.5) * zoom - 0.5, picture.shape)


def _spots(stain: np.ndarray) -> np.ndarray:
    """Rows of y, x and how far to look: the peaks of differences of Gaussians, for which half the resolution does."""
    even = np.pad(stain, [(0, side % 2) for side in stain.shape], "edge")
    halved = (even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2]) / 4
    blurred = [gaussian_filter(halved, sigma / 2, truncate=3) for sigma in SPOT_SIGMAS]
    spots = []
    for sigma, finer, coarser in zip(SPOT_SIGMAS, blurred, blurred[1:], strict=False):
        peaks = 2 * np.argwhere(_peaks(finer - coarser, FAINTEST_SPOT)) + 0.5
        spots.append(np.column_stack([peaks, np.full(len(peaks), REACH_SIGMAS * sigma)]))
    return np.concatenate(spots)


@kernel
def _peaks(heights: np.ndarray, lowest: float) -> np.ndarray:
    is_peak = heights > lowest
    for row in range(heights.shape[0]):
        for column in range(heights.shape[1]):
            if is_peak[row, column]:
                around = heights[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
                is_peak[row, column] = heights[row, column] >= around.max()
    return is_peak


def _scores(stain: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """High for an outline of a likely size with a sharp edge, and a rim that is dark all the way round."""
    sharpness, darkness, unevenness, area = edge_profiles(stain, outlines).T
    return (
        sharpness + DARKNESS * darkness - UNEVENNESS * unevenness - ODD_SIZE * np.log(area / BEST_AREA) ** 2
    )
