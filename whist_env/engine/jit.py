"""The decorator for compiled functions, and their cache on disk."""

import ast
import functools
import hashlib
import inspect
import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OUR_PACKAGES = ("whist_env", "whist_training")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True)(function)
    if numba.config.DISABLE_JIT:
        return function
    compiled.get_call_template = functools.partial(_call_with_wide_integers, compiled.get_call_template)
    with suppress(RuntimeError, OSError):  # no writable cache folder, or no source
        compiled._cache = _KernelCache(function)  # what cache=True does, which takes no class
    return cast(Function, compiled)


def _call_with_wide_integers(call_template: Any, arguments: Any, keywords: Any) -> Any:
    """Pass signed integers between kernels as int64, so that each kernel is compiled once.

    Numba would otherwise compile it again for an int8 field of a record, and for every constant.
    """
    widened = [types.int64 if isinstance(kind, types.Integer) and kind.signed else kind for kind in arguments]
    return call_template(widened, keywords)


@functools.cache
def _announce_compiling() -> None:
    """Explain the wait to a person at a terminal, once."""
    if sys.stderr and sys.stderr.isatty() and multiprocessing.parent_process() is None:
        print("whist_env is compiling code for its first use. Later runs start quickly.", file=sys.stderr)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache raises on a damaged file, and misses a change in what a kernel imports."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._sources = _digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload((sig, self._sources), target_context)
        except Exception:  # a damaged pickle can raise anything
            compiled = None
            self._forget()
        if compiled is None:
            _announce_compiling()
        return compiled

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
    source = "".join(inspect.getsource(sys.modules[name]) for name in found)
    return hashlib.sha256(source.encode()).hexdigest()


@functools.cache
def _imports(module: str) -> frozenset[str]:
    names: list[str] = []
    for line in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(line, ast.ImportFrom):
            names += [f"{line.module}", *(f"{line.module}.{alias.name}" for alias in line.names)]
        elif isinstance(line, ast.Import):
            names += [alias.name for alias in line.names]
    return frozenset(name for name in names if name.startswith(_OUR_PACKAGES) and name in sys.modules)
