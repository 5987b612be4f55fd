"""Scales for the report's plots."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_OVERHANG = 0.02  # of a step: a value this far past a tick does not earn another


@dataclass(frozen=True)
class Axis:
    """A range with round ends and evenly spaced ticks."""

    ticks: tuple[float, ...]

    @classmethod
    def covering(cls, values: Iterable[float], steps: int = 5) -> "Axis":
        """The axis that takes in 0 and every value, in about `steps` steps."""
        finite = [0.0, *filter(math.isfinite, values)]
        low, high = min(finite), max(finite)
        rough = max((high - low) / steps, 1e-3)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
        first = math.floor(low / step + _OVERHANG)
        last = max(math.ceil(high / step - _OVERHANG), first + 1)
        return cls(tuple(round(step * place, 9) for place in range(first, last + 1)))

    def at(self, value: float, start: float = 0, end: float = 100) -> float:
        """Where a value lies, when the axis is drawn from `start` to `end`."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + share * (end - start), 2)


def tick_text(value: float) -> str:
    """`0.25`, `40k`, `1.5M`."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
