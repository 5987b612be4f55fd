"""What the trainer needs in order to take up a run folder of an earlier release."""

from collections.abc import Collection, Mapping
from typing import TypeVar

T = TypeVar("T")

_SCORE_CRITIC = "critic.standing."


def stored_tensors(tensors: Mapping[str, T], stored: Collection[str]) -> Mapping[str, T]:
    """Those of a learner's tensors that a trainer file with the arrays `stored` has to fill.

    Format 1 had no value for the score between deals, so that part of the critic starts afresh.
    """
    if any(_SCORE_CRITIC in name for name in stored):
        return tensors
    return {name: tensor for name, tensor in tensors.items() if _SCORE_CRITIC not in name}
