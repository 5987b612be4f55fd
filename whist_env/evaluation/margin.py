"""Choosing a match's length so that its interval is as narrow as the user asks."""

import math
from collections.abc import Callable
from typing import TypeAlias

from whist_env.evaluation import figures
from whist_env.evaluation.intervals import Estimate

_LEAST_PILOT = 32  # deals
_PILOT_SHARE = 0.1  # of the match's length
_SPARE = 1.2  # so that the match seldom turns out too short
# Close agents tie on most deals, and an interval is only right if enough of the others have come up.
_UNTIED_DEALS = 30

_Play: TypeAlias = Callable[[int], Estimate]


def play_to_margin(margin: float, pilot: _Play, match: _Play) -> None:
    """Call `match(deals)` with a length at which its 95% interval reaches at most `margin` to either side.

    Stopping when the interval first looks narrow would favour runs of deals that happen to agree. So
    `pilot(deals)`, which plays other deals, sets the length. Only if that falls short is it raised.
    """
    deals = _LEAST_PILOT
    while (needed := _needed(margin, deals, pilot(deals))) * _PILOT_SHARE > deals:
        deals = min(math.ceil(1.5 * _PILOT_SHARE * needed), 16 * deals)
    while figures.margin(*(edge := match(needed))) > margin:
        needed = _needed(margin, needed, edge)


def _needed(margin: float, deals: int, edge: Estimate) -> int:
    variance = deals * (figures.margin(*edge) / 1.96) ** 2  # which is about the share of untied deals
    by_spread = _SPARE * variance * (1.96 / margin) ** 2
    return math.ceil(max(by_spread, _UNTIED_DEALS / max(variance, margin), _LEAST_PILOT))
