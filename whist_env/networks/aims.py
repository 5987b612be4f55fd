"""What a network is shown of the score, which is how it is told to play for tricks or for the game.

The observation does not say whether an episode is one deal or a game. Single deals have only one score, so
showing a network that score asks it for tricks, and spares it any input that it never learned.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from whist_env.checks import one_of
from whist_env.engine.layout import OBSERVATION_SLICES
from whist_env.engine.record import Records
from whist_env.rules import MAX_POINTS, Rules

AIMS = ("tricks", "game")


class LoveAll(NamedTuple):
    """No points and no games to either side, under these rules."""

    points_to_win: int
    honours: bool

    def in_views(self, views: Records) -> Records:
        """Copies of views, TABLE[n], with this score in place of their own."""
        shown = views.copy()
        shown["score"] = shown["games"] = 0
        shown["points_to_win"], shown["honours"] = self
        return shown

    def in_observation(self, observation: Tensor) -> Tensor:
        """The same for observations, float[n, 465], whose last fields these four are."""
        deal = observation[:, : OBSERVATION_SLICES["score"].start]
        ones = torch.ones_like(deal[:, :1])
        score = [value * ones for value in (0, 0, 0, 0, self.points_to_win / MAX_POINTS, float(self.honours))]
        return torch.cat([deal, *score], 1)


def score_shown(config: Mapping[str, Any], aim: str) -> LoveAll | None:
    """What the network of a run with this config is shown for an aim. None stands for the true score."""
    one_of("aim", aim, AIMS)
    trained = [Rules.from_options(**options) for options in (config.get("rules", {}), *config.get("mix", ()))]
    deals = [rules for rules in trained if rules.episode == "deal"]
    if not config or not deals or (aim == "game" and deals != trained):
        return None
    return LoveAll(deals[0].points_to_win, deals[0].honours)
