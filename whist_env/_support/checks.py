"""Checks on arguments that several modules share."""

import difflib
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whist_env.errors import InvalidInputError


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is an integer from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    bounds = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise InvalidInputError(f"{name} must be a whole number {bounds}, not {value!r}")


def real_number(name: str, value: object, low: float, high: float) -> float:
    """`value` as a float, if it is a number from `low` to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high:
        return float(value)
    raise InvalidInputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def as_array(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Like `np.asarray`, but it also takes torch's tensors that need gradients or lie on another device."""
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(part) for part in values]
    elif hasattr(values, "detach"):
        values = (values.float() if values.is_floating_point() else values).numpy(force=True)
    return np.asarray(values, dtype)


def one_of(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise unless `value` is among `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InvalidInputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def nests_deeper(value: Any, levels: int) -> bool:
    """Whether lists and dicts lie more than `levels` deep in a value that was read from a file."""
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(nests_deeper(item, levels - 1) for item in items)
