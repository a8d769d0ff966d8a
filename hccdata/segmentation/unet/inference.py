"""Runs a trained network over a picture of any size.

With batch norm a voxel's result depends on its surroundings alone, not on the window that it falls in. So a picture
goes through in one piece, or in the few large tiles that memory allows, rather than in overlapping patches.
"""

from itertools import product
from math import prod
from typing import Any

import numpy as np
import torch
from monai.inferers import sliding_window_inference
from monai.networks.blocks import Convolution
from torch.nn.utils import fuse_conv_bn_eval

from hccdata.kernels import devices
from hccdata.segmentation.unet.weights import Weights, channels_last
from hccdata.workspace.network import STRIDE

TILE_VALUES = 2**26
"""Of one layer's output at the first level. A pass holds about six such at once."""
HALO = 2 * STRIDE


class Predictor:
    def __init__(self, weights: Weights) -> None:
        self.design, self._device = weights.design, devices.best_device()
        self._type, self._layout = (
            devices.fast_type(self._device),
            channels_last(len(self.design.network.patch)),
        )
        self._model = _folded(weights.model()).to(self._device, self._type, memory_format=self._layout)

    @torch.inference_mode()
    def logits(self, picture: np.ndarray) -> np.ndarray:
        """From channels to structures, each of the picture's shape. Above 0 is inside."""
        network, shape = self.design.network, picture.shape[1:]
        lengths = [
            max(_rounded_up(length), side) for length, side in zip(shape, network.patch_shape, strict=True)
        ]
        inner = (
            slice(None),
            *(slice((full - own) // 2, (full + own) // 2) for full, own in zip(lengths, shape, strict=True)),
        )
        padded = torch.zeros(len(picture), *lengths, dtype=self._type, device=self._device)
        padded[inner] = torch.tensor(picture)
        logits = torch.empty(len(self.design.structures), *lengths, device=self._device)
        for read, kept, written in _tiles(lengths, TILE_VALUES // network.channels[0]):
            tile = padded[None, :, *read].contiguous(memory_format=self._layout)
            logits[:, *written] = self._model(tile)[0, :, *kept]
        return logits[inner].cpu().numpy()

    @torch.inference_mode()
    def windowed_logits(self, picture: np.ndarray, windows_at_once: int) -> np.ndarray:
        """As `logits`, from overlapping windows of the training's size.

        A network whose patches were small beside its reach has learnt to count on their padding.
        """

        def of_windows(windows: torch.Tensor) -> torch.Tensor:
            return self._model(windows.to(self._type, memory_format=self._layout)).float()

        whole, window = torch.tensor(picture, device=self._device)[None], self.design.network.patch_shape
        blended: Any = sliding_window_inference(
            whole, window, windows_at_once, of_windows, 0.5, "gaussian", 0.25
        )
        return blended[0].cpu().numpy()


def _folded(model: torch.nn.Module) -> Any:
    """Once trained, batch norm is a fixed scale and shift, which the convolution before it can apply for nothing."""
    blocks: list[Any] = [block for block in model.modules() if isinstance(block, Convolution)]
    for block in blocks:
        block.conv, block.adn = fuse_conv_bn_eval(block.conv, block.adn.N), block.adn.A
    return model


def _tiles(lengths: list[int], most_voxels: int) -> list[tuple[tuple[slice, ...], ...]]:
    """For each tile: where it is read, the part of it that is kept, and where that is written."""
    sides = list(lengths)
    while prod(map(min, lengths, np.add(sides, 2 * HALO))) > most_voxels and max(sides) > HALO:
        longest = sides.index(max(sides))
        sides[longest] = _rounded_up(sides[longest] // 2)
    along_axes = [
        [
            (
                slice(at - min(at, HALO), at + side + HALO),
                slice(min(at, HALO), min(at, HALO) + side),
                slice(at, at + side),
            )
            for at in range(0, length, side)
        ]
        for length, side in zip(lengths, sides, strict=True)
    ]
    return [tuple(zip(*spans, strict=True)) for spans in product(*along_axes)]


def _rounded_up(length: int) -> int:
    return -(-length // STRIDE) * STRIDE
