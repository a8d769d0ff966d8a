"""How the numeric kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Machine code, cached on disk, that keeps the order of floating-point operations."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets the compiler vectorise them."""
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})(function)
    )


@kernel
def entropy(counts: np.ndarray) -> float:
    """In bits, of the distribution that is proportional to `counts`."""
    total = counts.sum()
    bits = 0.0
    for count in counts:
        if count > 0:
            bits -= count / total * np.log2(count / total)
    return bits
