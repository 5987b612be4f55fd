"""95% intervals over a match's duplicate deals. `seeds.py` adds the luck of training."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Interval: TypeAlias = tuple[float, float]

CONFIDENCE = 0.95
# Between close agents most pairs tie, and a small sample may show no spread at all. Two made-up
# samples, a step either side of the mean, keep the interval honest there and fade as 1/n.
MADE_UP_SAMPLES = 2


class Estimate(NamedTuple):
    """A measured `value`, and its 95% interval `ci95` as (low, high)."""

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


def mean_of(samples: NDArray[np.float64], step: float, bounds: Interval) -> Estimate:
    """`ratio` for the mean of real numbers, which commonly differ by `step` where they differ at all."""
    value = float(samples.mean())
    squares = float(np.square(samples - value).sum()) + MADE_UP_SAMPLES * step**2
    return around(value, squares / len(samples) ** 2, len(samples), bounds)


def share_of(hits: Sequence[int], cases: Sequence[int]) -> dict[str, Any]:
    """`cases`, `share` and `share_ci95`, from the counts in each sample. Empty samples are left out."""
    used = np.flatnonzero(cases)
    share, interval = ratio(np.take(hits, used), np.take(cases, used), (0, 1)) if len(used) else (None, None)
    return {"cases": sum(cases), "share": share, "share_ci95": interval}


def around(value: float, squares: float, samples: int, bounds: Interval) -> Estimate:
    """The interval for a value, given the summed squares of what each sample adds to its error."""
    if samples < 2:
        return Estimate(value, bounds)
    margin = student_t(samples - 1) * math.sqrt(squares * samples / (samples - 1))
    return Estimate(value, (max(value - margin, bounds[0]), min(value + margin, bounds[1])))


def student_t(degrees: float) -> float:
    """The t within which, on either side of 0, Student's distribution has 95% of its mass."""
    from scipy.special import stdtrit  # slow to import, and not needed by workers

    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2))
