"""The decorator for compiled functions, and their cache on disk."""

import ast
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OUR_PACKAGES = ("whist_env", "whist_training")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    compiled = numba.njit(error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # no writable cache folder, or no source
        compiled._cache = _KernelCache(function)  # what cache=True does, which takes no class
    return cast(Function, compiled)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache raises on a damaged file, and misses a change in what a kernel imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload((sig, self._sources), target_context)
        except Exception:  # a damaged pickle can raise anything
            return self._forget()

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload((sig, self._sources), data)
        except Exception:  # the index may now point at an older kernel's file
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


@functools.cache
def _digest(module: str) -> str:
    """Stands for the source of a module and of all that it imports from this project, however indirectly."""
    found = [module]
    for name in found:
        found += sorted(_imports(name).difference(found))
    return hashlib.sha256(
        "".join(inspect.getsource(sys.modules[name]) for name in found).encode()
    ).hexdigest()


@functools.cache
def _imports(module: str) -> frozenset[str]:
    names: list[str] = []
    for line in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(line, ast.ImportFrom):
            names += [f"{line.module}", *(f"{line.module}.{alias.name}" for alias in line.names)]
        elif isinstance(line, ast.Import):
            names += [alias.name for alias in line.names]
    return frozenset(name for name in names if name.startswith(_OUR_PACKAGES) and name in sys.modules)
