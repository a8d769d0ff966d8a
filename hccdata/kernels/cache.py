"""numba's cache on disk, made safe against edits, read-only folders and concurrent writers."""

import hashlib
import inspect
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from filelock import FileLock
from numba.core import caching
from numba.extending import is_jitted


class _TemporaryLocator(caching.UserWideCacheLocator):
    """The last resort, where neither the package nor the home folder can be written, as in many containers."""

    def __init__(self, py_func: Callable[..., Any], py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._root = Path(tempfile.gettempdir(), f"hccdata-kernels-{os.getuid()}")
        self._cache_path = str(self._root / self.get_suitable_cache_subpath(py_file))

    def ensure_cache_path(self) -> None:
        self._root.mkdir(mode=0o700, exist_ok=True)
        if self._root.lstat().st_uid != os.getuid():
            raise PermissionError(f"{self._root} belongs to another user, whose code would be run")
        super().ensure_cache_path()


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator]


class KernelCache(caching.FunctionCache):
    _impl_class = _Storage

    def save_overload(self, sig: Any, data: Any) -> None:
        # Two writers could give two signatures the same numbered file.
        with FileLock(Path(self.cache_path, "writing.lock")):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # numba watches only the kernel's own file, yet compiles in the kernels and constants of others.
        digest = hashlib.sha256(Path(__file__).with_name("compile.py").read_bytes())
        for ingredient in _ingredients(self._py_func, set()):
            digest.update(ingredient)
        return super()._index_key(sig, codegen), digest.hexdigest()


def _ingredients(function: Callable[..., Any], seen: set[Callable[..., Any]]) -> Iterator[bytes]:
    """The source and the constants of a function, and of every kernel that it reaches."""
    seen.add(function)
    yield Path(inspect.getfile(function)).read_bytes()
    names = sorted(set(_names_in(function.__code__)))
    used: list[Any] = [function.__globals__.get(name) for name in names]
    modules = [module for module in used if isinstance(module, ModuleType) and module is not np]
    for value in used + [vars(module).get(name) for module in modules for name in names]:
        if is_jitted(value):
            if value.py_func not in seen:
                yield from _ingredients(value.py_func, seen)
        elif isinstance(value, int | float | tuple | np.ndarray | np.generic):
            yield pickle.dumps(value)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
