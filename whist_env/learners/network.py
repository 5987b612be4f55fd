"""The suit-sharing network."""

import torch
from torch import Tensor, nn

from whist_env.checks import whole_number
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.errors import InvalidInputError
from whist_env.learners.features import CARD_FEATURES, SUIT_FEATURES, Features, describe

MAX_WIDTH = 4096
# Finite, so that an entropy never meets 0 * inf.
RULED_OUT = -1e4


class SuitNetwork(nn.Module):
    """An actor and a critic with one set of weights for all four suits and all thirteen held cards.

    What it learns about one suit holds for the others, so it needs far fewer deals than an MLP.
    Observations may have any leading axes, or none.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.width = width = whole_number("width", width, 2, MAX_WIDTH)
        self.suit_layer = nn.Linear(SUIT_FEATURES, width)
        self.table_layer = nn.Linear(3 * width, width)
        self.card_layer = nn.Linear(CARD_FEATURES, width)
        self.suit_to_card = nn.Linear(width, width, bias=False)
        self.table_to_card = nn.Linear(width, width, bias=False)
        self.actor = _head(width, width // 2)
        self.critic = _head(width, width)

    def forward(self, observation: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Logits, float[..., 52], and values, float[..., 1], for observations, float[..., N].

        Cards outside the hand, or outside `mask`, [..., 52], get logits too low ever to be drawn.
        """
        features, suits, table = self._read(observation)
        logits = self._score_hand(features, suits, table).reshape(*observation.shape[:-1], 52)
        if mask is not None:
            logits = logits.masked_fill(mask == 0, RULED_OUT)
        return logits, self.critic(table).reshape(*observation.shape[:-1], 1)

    def value(self, observation: Tensor) -> Tensor:
        """The values alone, float[..., 1], at a fraction of the cost."""
        values: Tensor = self.critic(self._read(observation)[2])
        return values.reshape(*observation.shape[:-1], 1)

    def _read(self, observation: Tensor) -> tuple[Features, Tensor, Tensor]:
        """The features, a code for each suit, float[n, 4, width], and one for the table, float[n, width]."""
        if observation.shape[-1:] != (OBSERVATION_SIZE,):
            shape = tuple(observation.shape)
            raise InvalidInputError(f"observations have shape (..., {OBSERVATION_SIZE}), not {shape}")
        features = describe(observation.reshape(-1, OBSERVATION_SIZE).float())
        suits = self.suit_layer(features.suits).relu()
        return features, suits, self.table_layer((features.roles @ suits).flatten(1)).relu()

    def _score_hand(self, features: Features, suits: Tensor, table: Tensor) -> Tensor:
        # A hand has at most 13 cards, so scoring only those saves three quarters of the work.
        held, cards = features.hand.topk(13, dim=1)
        rows = torch.arange(len(cards), device=cards.device)[:, None]
        context = self.suit_to_card(suits) + self.table_to_card(table)[:, None]
        in_suit = (cards[..., None] // 13 == torch.arange(4, device=cards.device)).float()
        codes = (self.card_layer(features.cards[rows, cards]) + in_suit @ context).relu()
        scores = self.actor(codes)[..., 0].masked_fill(held == 0, RULED_OUT)
        return torch.full_like(features.hand, RULED_OUT).scatter(1, cards, scores)


def _head(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, 1))
