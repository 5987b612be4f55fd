"""95% intervals over independent samples, which in a match are the deal pairs."""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Interval: TypeAlias = tuple[float, float]

CONFIDENCE = 0.95
# Between close agents most pairs tie, and a small sample may show no spread at all. Two made-up
# samples, a step either side of the mean, keep the interval honest there and fade as 1/n.
MADE_UP_SAMPLES = 2


class Estimate(NamedTuple):
    """A measured value and its 95% interval."""

    value: float
    ci95: Interval

    def __neg__(self) -> "Estimate":
        return Estimate(0.0 - self.value, (0.0 - self.ci95[1], 0.0 - self.ci95[0]))


def ratio(totals: ArrayLike, counts: ArrayLike, bounds: Interval) -> Estimate:
    """`sum(totals) / sum(counts)`, from one whole number of each a sample: int[n].

    Student's interval on the residuals, which with equal counts is the usual one for a mean.
    `bounds` are the values that the ratio could take at all.
    """
    tops, bottoms = np.broadcast_arrays(np.asarray(totals, np.float64), np.asarray(counts, np.float64))
    whole = float(bottoms.sum())
    value = float(tops.sum()) / whole
    squares = float(np.square(tops - value * bottoms).sum()) + MADE_UP_SAMPLES
    return around(value, squares / whole**2, len(tops), bounds)


def around(value: float, squares: float, samples: int, bounds: Interval) -> Estimate:
    """The interval for a value, given the summed squares of what each sample adds to its error."""
    if samples < 2:
        return Estimate(value, bounds)
    margin = student_t(samples - 1) * math.sqrt(squares * samples / (samples - 1))
    return Estimate(value, (max(value - margin, bounds[0]), min(value + margin, bounds[1])))


@cache
def student_t(degrees: int) -> float:
    """The t within which, on either side of 0, Student's distribution has 95% of its mass."""
    from scipy.special import stdtrit  # slow to import, and not needed by workers

    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2))
