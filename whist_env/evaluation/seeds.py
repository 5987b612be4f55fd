"""95% intervals for a training method, whose runs have all played the same deals.

A method's figure is uncertain for two reasons: other seeds would train other agents, and other deals would
suit them more or less. Both are counted. `edges` is always float[runs, deals], each run's edge in each deal.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env.evaluation.intervals import MADE_UP_SAMPLES, Estimate, Interval, student_t
from whist_env.evaluation.result import EDGE_BOUNDS

Edges: TypeAlias = NDArray[np.float64]

# Welch's interval covers as little as 87% with two seeds, and 92% with three. So a source of luck with
# fewer degrees of freedom than this keeps its own, wider, Student's t (Banerjee's interval).
_WELCH_DEGREES = 4
_STEP = 0.5  # the edge of one trick in one duplicate deal


class _Luck(NamedTuple):
    """What one source adds to the variance of a figure, and the degrees of freedom of that estimate."""

    variance: float
    degrees: int


def mean(edges: Edges) -> Estimate:
    """The mean edge of the runs. For one run, the interval is over the deals alone."""
    return _estimate(edges.mean(), [*_of_seeds(edges), _of_deals(edges.mean(0), edges)], EDGE_BOUNDS)


def interquartile_mean(edges: Edges) -> Estimate:
    """The mean without the lowest and the highest quarter of the runs, each rounded down."""
    if not (cut := len(edges) // 4):
        return mean(edges)
    by_run = edges.mean(1)
    kept = np.argsort(by_run, kind="stable")[cut:-cut]
    winsorised, degrees = by_run.clip(by_run[kept[0]], by_run[kept[-1]]), len(kept) - 1
    # Yuen's variance divides by degrees * (degrees + 1), which covers under 94% for some numbers of seeds.
    of_seeds = _Luck(len(edges) * winsorised.var() / degrees**2, degrees)
    return _estimate(by_run[kept].mean(), [of_seeds, _of_deals(edges.mean(0), edges)], EDGE_BOUNDS)


def difference(edges: Edges, others: Edges) -> Estimate:
    """One group's mean edge minus another's, paired by deal. A group of one run is a fixed agent."""
    by_deal = edges.mean(0) - others.mean(0)
    sources = [*_of_seeds(edges), *_of_seeds(others), _of_deals(by_deal, edges, others)]
    return _estimate(by_deal.mean(), sources, (2 * EDGE_BOUNDS[0], 2 * EDGE_BOUNDS[1]))


def student(values: NDArray[np.float64]) -> Interval:
    """Student's interval for the mean of two or more independent values."""
    margin = student_t(len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def _of_seeds(edges: Edges) -> list[_Luck]:
    return [_Luck(edges.mean(1).var(ddof=1) / len(edges), len(edges) - 1)] if len(edges) > 1 else []


def _of_deals(by_deal: NDArray[np.float64], *groups: Edges) -> _Luck:
    """The luck that the runs share. What is peculiar to one run is already in the spread of its group."""
    deals, squares = len(by_deal), np.square(by_deal - by_deal.mean()).sum()
    for edges in groups:
        if (runs := len(edges)) > 1:
            peculiar = edges - edges.mean(0) - edges.mean(1, keepdims=True) + edges.mean()
            squares -= np.square(peculiar).sum() / (runs * (runs - 1))
    return _Luck((max(squares, 0) + MADE_UP_SAMPLES * _STEP**2) / (deals * max(deals - 1, 1)), deals - 1)


def _estimate(value: float, sources: list[_Luck], bounds: Interval) -> Estimate:
    if not all(source.degrees for source in sources):  # one deal says nothing
        return Estimate(float(value), bounds)
    square = sum(
        student_t(one.degrees) ** 2 * one.variance for one in sources if one.degrees < _WELCH_DEGREES
    )
    pooled = [one for one in sources if one.degrees >= _WELCH_DEGREES]
    if variance := sum(one.variance for one in pooled):
        square += (
            student_t(variance**2 / sum(one.variance**2 / one.degrees for one in pooled)) ** 2 * variance
        )
    low, high = value - math.sqrt(square), value + math.sqrt(square)
    return Estimate(float(value), (float(max(low, bounds[0])), float(min(high, bounds[1]))))
