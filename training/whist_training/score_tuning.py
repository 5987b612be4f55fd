"""Tuning a network's play for the game, while its play for tricks stays as it is.

The aim `tricks` shows a network one score. So the weights that read the score may move freely, as long as
the bias makes up for them at that one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from whist_env.engine.layout import slices
from whist_env.engine.tables import Tables
from whist_env.networks.kernels import TABLE_FIELDS
from whist_env.networks.muon import Muon
from whist_env.networks.protocol import ViewPositions
from whist_env.networks.suits import Suits
from whist_training.config import Config

_FIELDS = slices(TABLE_FIELDS)
_SCORE = slice(_FIELDS["needed"].start, _FIELDS["honours"].stop)


class ScoreAdam(Muon):
    """Adam for the weights that read the score. It freezes the rest of the policy."""

    def __init__(self, policy: nn.Module, config: Config) -> None:
        assert isinstance(policy, Suits)  # the config has checked
        self._layer = policy.requires_grad_(False).trunk.table_in.requires_grad_(True)
        tables = Tables(1, seed=0, points_to_win=config.rules.points_to_win, honours=config.rules.honours)
        table = ViewPositions(tables.views(), torch.device("cpu")).features.table
        self._love_all = table[0, _SCORE].to(self._layer.weight.device)
        super().__init__([{"params": [self._layer.weight]}], adam_ratio=1)

    @torch.no_grad()
    def shrink(self, share: float) -> None:
        """Keep only this share of the score's effect."""
        self._holding_love_all(lambda: self._layer.weight[:, _SCORE].mul_(share))

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Follow the gradients that the weights hold."""
        gradient, of_bias = self._layer.weight.grad, self._layer.bias.grad
        assert gradient is not None and of_bias is not None and closure is None
        of_score = gradient[:, _SCORE] - torch.outer(of_bias, self._love_all)  # since the bias moves too
        gradient.zero_()[:, _SCORE] = of_score
        self._holding_love_all(super().step)

    def _holding_love_all(self, change: Callable[[], Any]) -> None:
        weights = self._layer.weight[:, _SCORE]
        before = weights.clone()
        change()
        self._layer.bias.sub_((weights - before) @ self._love_all)
