"""Lesions painted into real livers.

A few scans hold few lesions, and a network that has seen only small ones takes a large one for another organ.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from hccdata.segmentation.scans.outlines import LESION, LIVER
from hccdata.segmentation.scans.preparation import Preparation
from hccdata.segmentation.unet.example import Example

RADII_MM = (6, 70)
CONTRASTS = (1, 4)
"""In standard deviations of the liver."""
SHARE_DARKER = 0.75
MR_LIVER_GAINS = (0.3, 1.5)
"""On MRI, iron and fat change a whole liver's signal against its neighbours'."""


def painted_copies(
    examples: Sequence[Example], structures: Sequence[str], preparation: Preparation, count: int, seed: int
) -> list[Example]:
    """Of the examples that have a liver, in turn, each with one more lesion."""
    if LIVER not in structures:
        return []
    random, liver = np.random.default_rng(seed), structures.index(LIVER)
    usable = [one for one in examples if (one.targets[liver] == 255).any()]
    copies = []
    for number in range(count if usable else 0):
        example = usable[number % len(usable)]
        shares = dict(zip(structures, example.targets / np.float32(255), strict=True))
        lesion = _blob(shares[LIVER], preparation.spacing_mm[::-1], random)
        values = np.sinh(example.picture[0].astype(np.float32))
        contrast = random.uniform(*CONTRASTS) * (-1 if random.random() < SHARE_DARKER else 1)
        texture = 1 + random.uniform(0, 0.5) * _noise(values.shape, random.uniform(0.7, 3), random)
        values += lesion * contrast * texture * values[shares[LIVER] == 1].std()
        if preparation.modality == "MR":
            signal = np.median(values[shares[LIVER] == 1]) - values.min()
            gain = np.exp(random.uniform(*np.log(MR_LIVER_GAINS)))
            values = np.maximum(values + shares[LIVER] * signal * (gain - 1), values.min())
        if LESION in shares:
            shares[LESION] = np.maximum(shares[LESION], lesion)
        targets = [
            one if is_known else None
            for one, is_known in zip(shares.values(), example.is_outlined, strict=True)
        ]
        copies.append(Example.of(np.arcsinh(values)[None], targets))
    return copies


def _blob(liver: np.ndarray, spacing_mm: Sequence[float], random: np.random.Generator) -> np.ndarray:
    """A rough ellipsoid with a soft edge, as far as it lies in the liver."""
    centre, radius_mm = random.choice(np.argwhere(liver == 1)), np.exp(random.uniform(*np.log(RADII_MM)))
    axes = zip(
        np.ogrid[tuple(map(slice, liver.shape))],
        centre,
        spacing_mm,
        random.uniform(0.8, 1.25, 3),
        strict=True,
    )
    distance_mm = np.sqrt(sum(((index - at) * mm * stretch) ** 2 for index, at, mm, stretch in axes))
    depth_mm = radius_mm * (1 + 0.12 * _noise(liver.shape, 2.5, random)) - distance_mm
    return (0.5 + depth_mm / (2 * min(spacing_mm))).clip(0, 1) * liver


def _noise(shape: tuple[int, ...], voxels: float, random: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), voxels, truncate=2.5)
    return noise / noise.std()
