"""Where networks run, and in what precision."""

from contextlib import AbstractContextManager

import torch


def best_device() -> torch.device:
    """A GPU when there is one. CUDA_VISIBLE_DEVICES chooses among several, or hides them."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_type(device: torch.device) -> torch.dtype:
    """16 bits where the hardware has them: emulated, they are slower than 32.

    GPUs without bfloat16 get float16, whose gradients need a `torch.amp.GradScaler`.
    """
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    chosen = fast_type(device)
    return torch.autocast(device.type, chosen, enabled=chosen != torch.float32)
