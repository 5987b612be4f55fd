"""Checks on arguments that several modules share."""

import difflib
from collections.abc import Iterable

import numpy as np

from whist_env.errors import InvalidInputError


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is an integer from `low` to `high`."""
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_integer and low <= (number := int(value)) <= (number if high is None else high):  # type: ignore[call-overload]
        return int(number)
    bounds = f"of {low:,} or more" if high is None else f"from {low:,} to {high:,}"
    raise InvalidInputError(f"{name} must be a whole number {bounds}, not {value!r}")


def one_of(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise unless `value` is among `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise InvalidInputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
