"""The training loop. The weights of the last step are the result: validation only draws the curves."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from monai.losses import DiceLoss
from torch.nn import functional

from hccdata.errors import HccdataError
from hccdata.kernels import devices
from hccdata.segmentation.unet.checkpoint import Checkpoint, restore, state_of
from hccdata.segmentation.unet.example import Example
from hccdata.segmentation.unet.patches import Batch, batch_of, unaugmented
from hccdata.segmentation.unet.weights import Design, Weights, channels_last
from hccdata.workspace.network import Network

CHECKPOINT_SECONDS = 30.0
CURVE_POINTS = 25
VALIDATION_BATCHES = 8
FIRST_LOGIT = -3.0
"""Structures are rare, and a network that starts out knowing so learns sooner."""
WARM_UP = 0.03

Curves = list[dict[str, Any]]
"""Rows of step, loss, and with validation pictures, structure, validation_loss and validation_dice."""


def train(
    design: Design,
    examples: Sequence[Example],
    validation: Sequence[Example] = (),
    checkpoint: Checkpoint | None = None,
    track: Callable[[range], Iterable[int]] = iter,
) -> tuple[Weights, Curves]:
    network, device = design.network, devices.best_device()
    model, steps = _untrained(design, device), network.steps_for(len(examples))
    optimizer = _optimizer(model, network)
    scaler = torch.GradScaler(device.type, enabled=devices.fast_type(device) == torch.float16)
    state: dict[str, Any] = {"step": 0, "losses": [], "curves": []}
    if checkpoint and (saved := checkpoint.load()):
        state = restore(saved, model, optimizer)
    saved_at = time.monotonic()
    for step in track(range(state["step"] + 1, steps + 1)):
        batch = batch_of(examples, network, np.random.default_rng([network.seed, step]), device)
        optimizer.param_groups[0]["lr"] = _learning_rate(network, step / (steps + 1))
        optimizer.zero_grad()
        loss = _loss(_logits(model, batch), batch)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        state["step"] = step
        state["losses"].append(loss.item())
        if not math.isfinite(state["losses"][-1]):
            raise HccdataError(f"Training diverged at step {step}. Lower the network's learning_rate.")
        if step == steps or step % max(steps // CURVE_POINTS, 5 * VALIDATION_BATCHES) == 0:
            point = {"step": step, "loss": float(np.mean(state["losses"]))}
            measured = _validated(model, validation, design, device) if validation else [{}]
            state["curves"] += [point | one for one in measured]
            state["losses"] = []
        if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            checkpoint.save(state_of(model, optimizer, state))
            saved_at = time.monotonic()
    return Weights.of(model, design), state["curves"]


def _untrained(design: Design, device: torch.device) -> torch.nn.Module:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(design.network.seed)
        model: Any = design.build()
    torch.nn.init.constant_(model.final_conv.bias, FIRST_LOGIT)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv3d):
            layer.forward = partial(_convolved, layer)  # type: ignore[method-assign]
    return model.to(device, memory_format=channels_last(len(design.network.patch)))


def _convolved(layer: torch.nn.Conv3d, values: torch.Tensor) -> torch.Tensor:
    """On a CPU, torch 2.14 returns garbage for the weights' gradient in bfloat16 where the depth is exactly 2."""
    if values.is_cpu and values.shape[2] == 2:
        with torch.autocast("cpu", enabled=False):
            return torch.nn.Conv3d.forward(layer, values.float())
    return torch.nn.Conv3d.forward(layer, values)


def _optimizer(model: torch.nn.Module, network: Network) -> torch.optim.Optimizer:
    rate, decay = network.learning_rate, network.weight_decay
    if network.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), rate, network.momentum, weight_decay=decay)
    return torch.optim.AdamW(model.parameters(), rate, (network.momentum, 0.99), weight_decay=decay)


def _learning_rate(network: Network, progress: float) -> float:
    if network.schedule == "constant":
        return network.learning_rate
    return network.learning_rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


def _logits(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    with devices.mixed_precision(batch.pictures.device):
        return model(batch.pictures).float().contiguous()


def _loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Cross-entropy and soft Dice. Dice is over the batch, as a single patch often lacks a structure."""
    entropy = functional.binary_cross_entropy_with_logits(logits, batch.targets, batch.is_outlined.float())
    dice = DiceLoss(batch=True, squared_pred=True, smooth_nr=1, smooth_dr=1)
    return entropy + dice(logits.sigmoid() * batch.is_outlined, batch.targets)


@torch.no_grad()
def _validated(
    model: torch.nn.Module, examples: Sequence[Example], design: Design, device: torch.device
) -> list[dict[str, Any]]:
    """On the same few patches every time."""
    random, losses, counts = np.random.default_rng(design.network.seed), [], []
    model.eval()
    for _ in range(VALIDATION_BATCHES):
        batch = batch_of(examples, unaugmented(design.network), random, device)
        logits = _logits(model, batch)
        found, wanted = (logits > 0) & batch.is_outlined, batch.targets > 0.5
        losses.append(_loss(logits, batch).item())
        counts.append(
            [voxels.sum((0, *range(2, logits.ndim))).tolist() for voxels in (found & wanted, found, wanted)]
        )
    model.train()
    shared, found_in_all, wanted_in_all = np.sum(counts, axis=0)
    dice = 2 * shared / np.maximum(found_in_all + wanted_in_all, 1)
    return [
        {"structure": name, "validation_loss": float(np.mean(losses)), "validation_dice": value}
        for name, value in zip(design.structures, dice.tolist(), strict=True)
    ]
