"""Synthetic tissue whose nuclei and stains are known."""

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.draw import ellipse

COLOURS = np.array([[0.62, 0.72, 0.31], [0.10, 0.88, 0.46]])


def tissue(seed=0, side=400, colours=COLOURS, strengths=(2.0, 0.7), white=(245, 242, 244)):
    """RGB and labels at 0.25 µm: a strip of glass, then nuclei of mixed size and darkness on a loose grid."""
    random, labels = np.random.default_rng(seed), np.zeros((side, side), np.int32)
    centres = [(y, x) for y in range(30, side - 25, 48) for x in range(70, side - 25, 48)]
    for label, centre in enumerate(centres, start=1):
        y, x = random.uniform(-6, 6, 2) + centre
        labels[
            ellipse(y, x, random.uniform(11, 17), random.uniform(9, 12), rotation=random.uniform(-3, 3))
        ] = label
    grain = 1 + gaussian_filter(random.standard_normal((2, side, side)), (0, 1.5, 1.5))
    darkness = np.r_[0.03, random.uniform(0.5, 1, len(centres))]
    amounts = gaussian_filter(np.stack([darkness[labels], np.where(labels, 0.03, 1)]), (0, 1, 1)) * grain
    amounts[:, :, :30] = 0
    density = np.moveaxis(amounts, 0, -1) * strengths @ colours
    return np.clip(white * np.exp(-density) + random.normal(0, 1, density.shape), 0, 255).astype(
        np.uint8
    ), labels


def restained(seed=0):
    """The same tissue from another laboratory: paler, bluer haematoxylin, stronger eosin, and a warmer lamp."""
    colours = np.array([[0.74, 0.63, 0.24], [0.05, 0.96, 0.27]])
    return tissue(seed, colours=colours, strengths=(1.1, 1.0), white=(250, 238, 226))[0]
