"""Nuclei by a U-Net: what it is shown, what it learns, and how its answer becomes labels."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.segmentation import watershed

from hccdata.errors import DataError
from hccdata.segmentation.nuclei.labels import keep, pixel_counts
from hccdata.segmentation.nuclei.pictures import Picture
from hccdata.segmentation.nuclei.stains import BLACK, Stains
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.inference import Predictor
from hccdata.segmentation.unet.weights import Design, Weights

INPUTS, STRUCTURES = 2, ["nucleus", "core"]
CORE_DEPTH = 0.4
"""A core starts this far from a nucleus's outline to its deepest point, so the cores of neighbours never touch."""
CORE_LOGIT = 0.7
FEWEST_CORE_PIXELS, FEWEST_PIXELS = 2, 20
WINDOWS_AT_ONCE = 32
MIXING = 0.3
"""How much of one stain may pass for the other in training, as it does when a slide's stains are misjudged."""


class NucleiNetwork:
    def __init__(self, weights: Weights) -> None:
        self._predictor = Predictor(weights)

    def segment(self, rgb: np.ndarray, microns_per_pixel: float, stains: Stains | None = None) -> np.ndarray:
        """As `hccdata.segmentation.nuclei.segment`."""
        picture = Picture.of(rgb, microns_per_pixel, stains)
        nucleus, core = self._logits(_channels(picture, np.eye(INPUTS)))
        seeds = ndimage.label((core > CORE_LOGIT) & (nucleus > 0))[0]
        seeds = keep(seeds, pixel_counts(seeds) >= FEWEST_CORE_PIXELS)
        labels = watershed(-core, seeds, mask=nucleus > 0)
        # Black does not count, or the void around a scan would be one huge nucleus.
        stained = labels[(picture.rgb > BLACK).any(axis=2)]
        labels = keep(labels, np.bincount(stained, minlength=labels.max() + 1) >= FEWEST_PIXELS)
        # Enlarged labels would have stairs for outlines. They are made too wide, and cut by the enlarged logits.
        wide = np.where(labels > 0, labels, ndimage.grey_dilation(labels, 3))
        is_inside = _resized(nucleus, picture.shape, Image.Resampling.BILINEAR) > 0
        labels = _resized(wide, picture.shape, Image.Resampling.NEAREST) * is_inside
        return keep(labels, pixel_counts(labels) > 0)

    def _logits(self, channels: np.ndarray) -> np.ndarray:
        """In one piece, the network would miss nuclei that it finds in patches. Two views have fewer false splits."""
        upright = self._predictor.windowed_logits(channels, WINDOWS_AT_ONCE)
        turned = self._predictor.windowed_logits(channels[:, ::-1, ::-1].copy(), WINDOWS_AT_ONCE)
        return (upright + turned[:, ::-1, ::-1]) / 2


@lru_cache(maxsize=2)
def stored_network(blob: Path) -> NucleiNetwork:
    """Once per worker. A blob never changes."""
    return NucleiNetwork(Weights(blob.read_bytes()))


def check_design(design: Design) -> None:
    if (design.inputs, design.structures) != (INPUTS, STRUCTURES):
        raise DataError("these weights were not trained on nuclei. Name others, or train some.")


def examples(
    picture: Picture, labels: np.ndarray, mixtures: int, random: np.random.Generator
) -> list[Example]:
    """The tile as it is, and then under other mixtures of its stains. `labels` count from 1 without gaps."""
    cores = np.zeros(labels.shape, bool)
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        depth = ndimage.distance_transform_edt(np.pad(labels[box] == label, 1))[1:-1, 1:-1]
        cores[box] |= depth > CORE_DEPTH * depth.max()
    targets = [
        _resized(mask.astype(np.float32), picture.rgb.shape[:2], Image.Resampling.BOX)
        for mask in (labels > 0, cores)
    ]
    errors = [np.zeros((INPUTS, INPUTS)), *random.uniform(-MIXING, MIXING, (mixtures, INPUTS, INPUTS))]
    return [Example.of(_channels(picture, np.eye(INPUTS) + error), targets) for error in errors]


def _channels(picture: Picture, mixture: np.ndarray) -> np.ndarray:
    """Amounts of the slide's own stains rather than colours, so that another laboratory's slides look the same."""
    return np.stack([3 * picture.stains.amount(picture.rgb, *shares) - 1 for shares in mixture])


def _resized(plane: np.ndarray, shape: Sequence[int], method: Image.Resampling) -> np.ndarray:
    return np.asarray(Image.fromarray(plane).resize((shape[1], shape[0]), method))
