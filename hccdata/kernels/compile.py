"""How the numeric kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from hccdata.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Machine code, cached on disk, that keeps the order of floating-point operations."""
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused with products, which lets the compiler vectorise them."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, fastmath: Any) -> Function:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
