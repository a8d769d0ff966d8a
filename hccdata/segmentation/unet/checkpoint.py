"""Where an interrupted training carries on from."""

from collections import defaultdict
from typing import Any, Protocol

import torch
from safetensors.torch import load

from hccdata.segmentation.unet.weights import notes_of, packed


class Checkpoint(Protocol):
    def load(self) -> bytes | None: ...

    def save(self, content: bytes) -> None: ...


def state_of(model: torch.nn.Module, optimizer: torch.optim.Optimizer, notes: Any) -> bytes:
    moments = {
        f"{number}/{name}": tensor
        for number, tensors in optimizer.state_dict()["state"].items()
        for name, tensor in tensors.items()
    }
    return packed(model.state_dict() | moments, notes)


def restore(content: bytes, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Any:
    """Undoes `state_of`, and returns its notes."""
    tensors = load(content)
    model.load_state_dict({name: tensors.pop(name) for name in model.state_dict()})
    moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        number, name = key.split("/")
        moments[int(number)][name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(moments)})
    return notes_of(content)
