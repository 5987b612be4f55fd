"""95% intervals: over the deals of a match, and over the training seeds of a method.

A method's figure is uncertain for two reasons: other seeds would train other agents, and other deals would
suit them more or less. Both are counted. `Edges` are float[runs, deals], each run's edge in each deal.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env.cards import NUM_RANKS

Interval: TypeAlias = tuple[float, float]
Edges: TypeAlias = NDArray[np.float64]

CONFIDENCE = 0.95
EDGE_BOUNDS = (-NUM_RANKS / 2, NUM_RANKS / 2)
DIFFERENCE_BOUNDS = (-float(NUM_RANKS), float(NUM_RANKS))  # of one edge minus another
ONE_TRICK = 0.5  # the edge of one trick in one duplicate deal
# Between close agents most pairs tie, and a small sample may show no spread at all. Two made-up
# samples, a step either side of the mean, keep the interval honest there and fade as 1/n.
MADE_UP_SAMPLES = 2
# Welch's interval covers as little as 87% with two seeds, and 92% with three. So a source of luck with
# fewer degrees of freedom than this keeps its own, wider, Student's t (Banerjee's interval).
_WELCH_DEGREES = 4


class Estimate(NamedTuple):
    """A measured `value`, and its 95% interval `ci95` as (low, high)."""

    value: float
    ci95: Interval

    def mirrored(self, total: float = 0.0) -> "Estimate":
        """The other side's figure, where the figures of the two sides add up to `total`."""
        low, high = self.ci95
        return Estimate(total - self.value, (total - high, total - low))

    def named(self, name: str) -> dict[str, Any]:
        """The figure as every result holds it, under `NAME` and `NAME_ci95`."""
        return {name: self.value, f"{name}_ci95": self.ci95}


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
    return ratio(samples / step, 1 / step, bounds)


def share_of(hits: Sequence[int], cases: Sequence[int]) -> dict[str, Any]:
    """`cases`, `share` and `share_ci95`, from the counts in each sample. Empty samples are left out."""
    used = np.flatnonzero(cases)
    if not len(used):
        return {"cases": 0, "share": None, "share_ci95": None}
    share = ratio(np.take(hits, used), np.take(cases, used), (0, 1))
    return {"cases": sum(cases), **share.named("share")}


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


class _Luck(NamedTuple):
    """What one source adds to the variance of a figure, and the degrees of freedom of that estimate."""

    variance: float
    degrees: int


def mean_of_runs(edges: Edges) -> Estimate:
    """The mean edge of the runs. For one run, the interval is over the deals alone."""
    return _estimate(edges.mean(), [*_of_seeds(edges), _of_deals(edges.mean(0), edges)], EDGE_BOUNDS)


def interquartile_mean(edges: Edges) -> Estimate:
    """The mean without the lowest and the highest quarter of the runs, each rounded down."""
    cut = len(edges) // 4
    if not cut:
        return mean_of_runs(edges)
    by_run = edges.mean(1)
    kept = np.argsort(by_run, kind="stable")[cut:-cut]
    winsorised = by_run.clip(by_run[kept[0]], by_run[kept[-1]])
    degrees = len(kept) - 1
    # Yuen's variance divides by degrees * (degrees + 1), which covers under 94% for some numbers of seeds.
    of_seeds = _Luck(len(edges) * winsorised.var() / degrees**2, degrees)
    return _estimate(by_run[kept].mean(), [of_seeds, _of_deals(edges.mean(0), edges)], EDGE_BOUNDS)


def difference(edges: Edges, others: Edges) -> Estimate:
    """One group's mean edge minus another's, paired by deal. A group of one run is a fixed agent."""
    by_deal = edges.mean(0) - others.mean(0)
    sources = [*_of_seeds(edges), *_of_seeds(others), _of_deals(by_deal, edges, others)]
    return _estimate(by_deal.mean(), sources, DIFFERENCE_BOUNDS)


def cross_play_figures(edges: NDArray[np.float64]) -> dict[str, Estimate]:
    """A method's `self_play`, and with two runs or more its `cross_play` and their `gap`.

    `edges` is float[runs, runs, deals], the edge of each two runs as partners. Pairs that share a run are not
    independent, so the samples are the runs, each through its jackknife value: `runs` times the mean of all
    the pairs, minus `runs - 1` times the mean of the pairs without it. Two runs have only one pair.
    """
    runs = len(edges)
    with_itself = edges[np.arange(runs), np.arange(runs)]
    figures = {"self_play": mean_of_runs(with_itself)}
    if runs == 1:
        return figures
    with_others = (edges.sum(axis=1) - with_itself) / (runs - 1)
    if runs > 2:
        with_others = (2 * (runs - 1) * with_others - with_others.sum(axis=0)) / (runs - 2)
    return figures | {"cross_play": mean_of_runs(with_others), "gap": mean_of_runs(with_others - with_itself)}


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
    return _Luck((max(squares, 0) + MADE_UP_SAMPLES * ONE_TRICK**2) / (deals * max(deals - 1, 1)), deals - 1)


def _estimate(value: float, sources: list[_Luck], bounds: Interval) -> Estimate:
    if not all(source.degrees for source in sources):  # one deal says nothing
        return Estimate(float(value), bounds)
    square = sum(
        student_t(one.degrees) ** 2 * one.variance for one in sources if one.degrees < _WELCH_DEGREES
    )
    pooled = [one for one in sources if one.degrees >= _WELCH_DEGREES]
    if variance := sum(one.variance for one in pooled):
        degrees = variance**2 / sum(one.variance**2 / one.degrees for one in pooled)
        square += student_t(degrees) ** 2 * variance
    low, high = value - math.sqrt(square), value + math.sqrt(square)
    return Estimate(float(value), (float(max(low, bounds[0])), float(min(high, bounds[1]))))
