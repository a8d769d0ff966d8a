"""Runs a timm network on pictures. Only workers import it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

from hccdata.errors import DefinitionError
from hccdata.kernels.devices import best_device

BATCH_SIZES = {"cpu": 8, "cuda": 64}


class Backbone:
    """It computes in 32 bits on every device, since values from a CPU and a GPU share one feature version."""

    def __init__(self, folder: Path, size: int) -> None:
        self._device = best_device()
        torch.backends.cudnn.allow_tf32 = False
        network = _loaded(folder, size)
        self._mean, self._deviation = (
            torch.tensor(network.pretrained_cfg[name], device=self._device) for name in ("mean", "std")
        )
        self._network = network.eval().to(self._device, memory_format=torch.channels_last)

    def mean_embeddings(self, stacks: Iterable[np.ndarray], batch_size: int | None) -> Iterator[np.ndarray]:
        """One for each stack of RGB pictures from 0 to 1. A batch may span several stacks."""
        lengths: deque[int] = deque()

        def pictures() -> Iterator[np.ndarray]:
            for stack in stacks:
                lengths.append(len(stack))
                yield from stack

        waiting, count = pictures(), batch_size or BATCH_SIZES[self._device.type]
        batches = iter(lambda: list(islice(waiting, count)), [])
        embeddings = chain.from_iterable(map(self._embeddings, batches))
        for first in embeddings:
            yield np.mean([first, *islice(embeddings, lengths.popleft() - 1)], axis=0, dtype=float)

    @torch.inference_mode()
    def _embeddings(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        batch = torch.from_numpy(np.stack(pictures, dtype=np.float32)).to(self._device)
        features = self._network.forward_features(
            ((batch - self._mean) / self._deviation).permute(0, 3, 1, 2)
        )
        return self._network.forward_head(features, pre_logits=True).cpu().numpy()


def backbone_in(files: Sequence[Path], size: int) -> Backbone:
    """Loaded once per worker, unless its files change."""
    found = _cached(files[0].parent, size, tuple(file.stat().st_ctime_ns for file in files))
    if isinstance(found, DefinitionError):
        raise found
    return found


@lru_cache(maxsize=1)
def _cached(folder: Path, size: int, changed_at: tuple[int, ...]) -> Backbone | DefinitionError:
    try:
        return Backbone(folder, size)
    except DefinitionError as error:
        return error


def _loaded(folder: Path, size: int) -> Any:
    try:
        # With its classifier: without one, timm leaves any weights that the file lacks random.
        network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise DefinitionError(
            f"{folder} does not hold a whole timm network ({cause}). Download it again."
        ) from None
    channels, *trained = network.pretrained_cfg["input_size"]
    if channels != 3:
        raise DefinitionError(f"the backbone takes {channels} channels. Choose one that takes 3.")
    if network.pretrained_cfg.get("fixed_input_size") and trained != [size, size]:
        raise DefinitionError(f"the backbone takes only pictures of its own size. Set `size: {trained[0]}`.")
    return network
