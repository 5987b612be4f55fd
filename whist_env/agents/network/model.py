"""The layers. One set of weights serves all four suits, which meet in a pooled context."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from whist_env.agents.network.checkpoint import Shape
from whist_env.agents.network.features.actor import (
    MOST_LEGAL,
    POOLS,
    RANKINGS,
    SCORES,
    SUIT_SIZE,
    TABLE_SIZE,
    Features,
)

IMPOSSIBLE = -1e4  # a logit whose probability is exactly 0, yet finite when multiplied by it


class Inputs(NamedTuple):
    """`Features` as tensors."""

    suits: Tensor
    table: Tensor
    pools: Tensor
    cards: Tensor
    picks: Tensor

    @classmethod
    def of(cls, features: Features, device: torch.device) -> "Inputs":
        return cls(*(torch.from_numpy(array).to(device) for array in features))


class Block(nn.Module):
    """Updates the context from the suits, then each suit from the context."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gather = nn.Linear(POOLS * shape.width, shape.context)
        self.spread = nn.Linear(shape.context, shape.width)
        self.inner = nn.Linear(shape.width, shape.width, bias=False)
        self.outer = nn.Linear(shape.width, shape.width, bias=False)

    def forward(self, suits: Tensor, context: Tensor, pools: Tensor) -> tuple[Tensor, Tensor]:
        """`suits` is [n, 4, width], `context` [n, context] and `pools` [n, POOLS, 4]."""
        context = context + self.gather(torch.bmm(pools, suits).flatten(1))
        mixed = self.inner(suits).add_(self.spread(context.relu())[:, None]).relu_()
        return self.outer(mixed).add_(suits), context


class Trunk(nn.Module):
    """From features of each suit and of the table to [n, 4, width] and [n, context]."""

    def __init__(self, suit_size: int, table_size: int, shape: Shape) -> None:
        super().__init__()
        self.suit_in = nn.Linear(suit_size, shape.width, bias=False)
        self.table_in = nn.Linear(table_size, shape.width + shape.context)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.blocks))
        self._split = [shape.width, shape.context]

    def forward(self, suits: Tensor, table: Tensor, pools: Tensor) -> tuple[Tensor, Tensor]:
        shared, context = self.table_in(table).split(self._split, dim=1)
        suits = self.suit_in(suits).add_(shared[:, None]).relu_()
        for block in self.blocks:
            suits, context = block(suits, context, pools)
        return suits, context


def slot_scores(scores: Tensor, picks: Tensor) -> Tensor:
    """Each legal card's summed scores, [n, MOST_LEGAL], from each suit's, [n, 4, SCORES]."""
    return scores.flatten(1).gather(1, picks).view(-1, RANKINGS, MOST_LEGAL).sum(1)


class Policy(nn.Module):
    """Chooses cards, and guesses where the unseen ones lie."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.trunk = Trunk(SUIT_SIZE, TABLE_SIZE, shape)
        self.card_head = nn.Linear(shape.width, SCORES)
        self.belief_head = nn.Linear(shape.width, 3 * 13)
        nn.init.zeros_(self.card_head.weight)
        nn.init.zeros_(self.card_head.bias)

    @property
    def device(self) -> torch.device:
        return self.card_head.weight.device

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Each slot's log-probability, [n, MOST_LEGAL], and the suits' hidden state, [n, 4, width]."""
        hidden, _ = self.trunk(inputs.suits, inputs.table, inputs.pools)
        logits = slot_scores(self.card_head(hidden), inputs.picks)
        return logits.masked_fill(inputs.cards < 0, IMPOSSIBLE).log_softmax(1), hidden

    def log_beliefs(self, hidden: Tensor, possible: Tensor) -> Tensor:
        """The log-probability that seat 1, 2 or 3 holds each card, [n, 3, 52], among `possible` holders."""
        logits: Tensor = self.belief_head(hidden).view(-1, 4, 3, 13).transpose(1, 2).reshape(-1, 3, 52)
        return logits.add(1 - possible, alpha=IMPOSSIBLE).log_softmax(1)
