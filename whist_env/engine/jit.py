"""The decorator for compiled functions."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk where that is possible."""
    try:
        compiled = numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(error_model="numpy")(function))
    # Numba watches only a kernel's own file, so it would keep stale copies of the kernels that it calls.
    with suppress(AttributeError):
        folders = Path(__file__).parent, Path(inspect.getfile(function)).parent
        compiled._cache._cache_file._source_stamp = tuple(map(_last_change, folders))
    return cast(Function, compiled)


@functools.cache
def _last_change(folder: Path) -> float:
    return max((source.stat().st_mtime for source in folder.glob("*.py")), default=0.0)
