"""A trained network as one safetensors file, which describes itself and runs no code when opened."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from hccdata.digests import digest_bytes
from hccdata.errors import DataError
from hccdata.workspace.network import Network

if TYPE_CHECKING:
    import torch

# safetensors writes several keys in a random order, which would change the file's digest.
_ONLY_KEY = "hccdata"


class Design(BaseModel):
    network: Network
    inputs: int = Field(ge=1, le=16)
    structures: list[str] = Field(min_length=1, max_length=16)
    preparation: dict[str, Any] = {}
    """What its user must know to prepare a picture as the training pictures were, such as their spacing."""
    learnt_from: list[str] = []
    """The digests of the training patients' files, by which they are recognised wherever the weights go."""

    def build(self) -> torch.nn.Module:
        """At each level, twice a convolution of side 3 with batch norm and ReLU; max pooling; deconvolution."""
        from monai.networks.nets import BasicUNet

        channels, relu = self.network.channels, ("relu", {"inplace": True})
        shape = (len(self.network.patch), self.inputs, len(self.structures), (*channels, channels[0]))
        return BasicUNet(*shape, act=relu, norm="batch", bias=False)


@dataclass(frozen=True)
class Weights:
    content: bytes

    @classmethod
    def of(cls, model: torch.nn.Module, design: Design) -> Weights:
        return cls(packed(model.state_dict(), design.model_dump(mode="json")))

    @cached_property
    def digest(self) -> str:
        return digest_bytes(self.content)

    @cached_property
    def design(self) -> Design:
        try:
            return Design.model_validate(notes_of(self.content))
        except (ValueError, KeyError, TypeError):
            raise DataError("these are not the weights of a segmenter that hccdata trained.") from None

    def model(self) -> torch.nn.Module:
        from safetensors import SafetensorError
        from safetensors.torch import load

        model = self.design.build()
        try:
            model.load_state_dict(load(self.content))
        except (SafetensorError, RuntimeError):
            raise DataError("the weights are damaged or cut short. Copy them again.") from None
        return model.eval()


def packed(tensors: dict[str, torch.Tensor], notes: Any) -> bytes:
    from safetensors.torch import save

    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(plain, {_ONLY_KEY: json.dumps(notes, sort_keys=True)})


def notes_of(content: bytes) -> Any:
    """What `packed` was told. The library reads a header only from a file, and only with torch."""
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(header["__metadata__"][_ONLY_KEY])


def channels_last(dimensions: int) -> torch.memory_format:
    """The layout in which convolutions are fastest, on CPUs and GPUs alike."""
    import torch

    return torch.channels_last_3d if dimensions == 3 else torch.channels_last
