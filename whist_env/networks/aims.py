"""Playing for tricks or for the game: which network plays, and what it is shown of the score.

The observation does not say whether an episode is one deal or a game. Single deals have only one score, so
showing a network that score asks it for tricks, and spares it any input that it never learned.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whist_env._support.checks import one_of
from whist_env._support.files import user_path
from whist_env.engine.layout import OBSERVATION_SLICES
from whist_env.engine.record import Flags, Records
from whist_env.networks.checkpoint import METADATA_FILE
from whist_env.rules import MAX_POINTS, Rules

AIMS = ("tricks", "game")
NEAR_GAME = 2  # points; further off, playing to the score gives up tricks and wins no more games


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


def checkpoint_for(path: str | os.PathLike[str], aim: str) -> Path:
    """The checkpoint for an aim: for the game, that in the subfolder `game` if there is one."""
    one_of("aim", aim, AIMS)
    given = user_path(path)
    inner = (given.parent if given.name == METADATA_FILE else given) / "game"
    return inner if aim == "game" and (inner / METADATA_FILE).exists() else given


def near_game(views: Records) -> Flags:
    """Whether either side is within `NEAR_GAME` points of game, bool[n]."""
    return np.asarray(views["points_to_win"] - views["score"].max(axis=1) <= NEAR_GAME)


class ByScore(nn.Module):
    """`near_game` on tensors: one network plays there, and before that another, which is shown `score`."""

    def __init__(self, near: nn.Module, early: nn.Module, score: LoveAll | None) -> None:
        super().__init__()
        self.near, self.early, self.score = near, early, score

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Logits, float[n, 52], for observations, float[n, 465]."""
        shares, target = (observation[:, OBSERVATION_SLICES[name]] for name in ("score", "points_to_win"))
        needed = (1 - shares.amax(1, keepdim=True)) * target * MAX_POINTS
        early = self.early(self.score.in_observation(observation) if self.score else observation, mask)
        return torch.where(needed < NEAR_GAME + 0.5, self.near(observation, mask), early)


def score_shown(config: Mapping[str, Any], aim: str) -> LoveAll | None:
    """What the network of a run with this config is shown for an aim. None stands for the true score."""
    one_of("aim", aim, AIMS)
    trained = [Rules.from_options(**options) for options in (config.get("rules", {}), *config.get("mix", ()))]
    deals = [rules for rules in trained if rules.episode == "deal"]
    if not config or not deals or (aim == "game" and deals != trained):
        return None
    return LoveAll(deals[0].points_to_win, deals[0].honours)
