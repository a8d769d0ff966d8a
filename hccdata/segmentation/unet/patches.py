"""Random, augmented patches. A batch depends on its generator alone, so a resumed training is the same training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.weights import channels_last
from hccdata.workspace.network import Network

SHARE_AT_LANDMARKS = 0.5
OVERHANG = 1 / 8
"""How much of a patch may reach past an edge that it need not cross, so that edges are seen too."""


class Batch(NamedTuple):
    pictures: torch.Tensor
    targets: torch.Tensor
    is_outlined: torch.Tensor


def batch_of(
    examples: Sequence[Example], network: Network, random: np.random.Generator, device: torch.device
) -> Batch:
    chosen = [examples[index] for index in random.integers(len(examples), size=network.batch)]
    pictures, targets = zip(*(_patch(example, network, random, device) for example in chosen), strict=True)
    is_outlined = torch.tensor(np.array([example.is_outlined for example in chosen]), device=device)
    return Batch(
        torch.stack(pictures).contiguous(memory_format=channels_last(len(network.patch))),
        torch.stack(targets),
        is_outlined.reshape(*is_outlined.shape, *[1] * len(network.patch)),
    )


def unaugmented(network: Network) -> Network:
    none = dict.fromkeys(("flips", "rotation_degrees", "scaling", "blurring", "intensity"), 0)
    return network.model_copy(update=none)


def _patch(
    example: Example, network: Network, random: np.random.Generator, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    half = np.array(network.patch_shape) / 2
    centre, to_picture = _centre(example, half, random), _distortion(network, random) * half
    # Only the block that the patch reaches is converted and sent to the device.
    reach = np.abs(to_picture).sum(axis=1) + 1
    starts = np.maximum(centre - reach, 0).astype(int)
    block = (slice(None), *map(slice, starts, np.ceil(centre + reach).astype(int)))
    picture = _recoloured(torch.from_numpy(example.picture[block]).to(device).float(), network, random)
    both = torch.cat([picture, torch.from_numpy(example.targets[block]).to(device) / 255])
    # torch counts from -1 to 1 across the patch and across the block, along x first.
    block_half = np.array(both.shape[1:]) / 2
    affine = np.column_stack([to_picture[:, ::-1], centre - starts - block_half]) / block_half[:, None]
    theta = torch.tensor(affine[None, ::-1].copy(), dtype=torch.float32, device=device)
    grid = functional.affine_grid(theta, [1, 1, *network.patch_shape], align_corners=False)
    patch = functional.grid_sample(both[None], grid, align_corners=False)[0]
    return patch[: len(picture)], patch[len(picture) :]


def _centre(example: Example, half: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """In voxels from the picture's corner."""
    middle = np.array(example.picture.shape[1:]) / 2
    freedom = np.minimum(np.maximum(middle - half, 0) + 2 * half * OVERHANG, middle)
    if example.landmarks and random.random() < SHARE_AT_LANDMARKS:
        landmark = random.choice(example.landmarks[random.integers(len(example.landmarks))])
        return np.clip(landmark + random.uniform(-half, half) / 2, middle - freedom, middle + freedom).round()
    return random.uniform(middle - freedom, middle + freedom).round()


def _distortion(network: Network, random: np.random.Generator) -> np.ndarray:
    """Flips, a zoom, and a turn in the plane of y and x."""
    dimensions = len(network.patch)
    angle = np.radians(network.rotation_degrees) * random.uniform(-1, 1)
    turn = np.eye(dimensions)
    turn[-2:, -2:] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    flips = random.choice([-1, 1], dimensions) if network.flips else 1
    return turn * flips * (1 + network.scaling) ** random.uniform(-1, 1)


def _recoloured(picture: torch.Tensor, network: Network, random: np.random.Generator) -> torch.Tensor:
    if random.random() < network.blurring:
        pool = functional.avg_pool3d if picture.ndim == 4 else functional.avg_pool2d
        in_plane = (1, 3, 3)[4 - picture.ndim :]
        blurred = pool(picture, in_plane, 1, [side // 2 for side in in_plane], count_include_pad=False)
        picture = picture.lerp(blurred, random.uniform(0.5, 1))
    by_channel = (2, len(picture), *[1] * (picture.ndim - 1))
    contrast, brightness = picture.new_tensor(random.uniform(-1, 1, by_channel) * network.intensity)
    return picture * contrast.exp() + brightness
