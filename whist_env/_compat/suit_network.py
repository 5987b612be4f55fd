"""The first release's network, which stored SB3 suit policies and `suit-network-1` checkpoints hold."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from whist_env._support.checks import whole_number
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.networks.features import fields

CARD_FEATURES, SUIT_FEATURES = 12, 31
MAX_WIDTH = 4096
RULED_OUT = -1e4  # it is also a DQN's action value, so `ILLEGAL_LOGIT` would swamp the loss


class Description(NamedTuple):
    """What the network reads."""

    cards: Tensor  # float[n, 52, CARD_FEATURES]
    suits: Tensor  # float[n, 4, SUIT_FEATURES]; each ends with the same facts about the trick
    hand: Tensor  # float[n, 52]
    roles: Tensor  # float[n, 3, 4]: weights that pick out the trump suit, the suit led and the mean suit


def describe(observation: Tensor) -> Description:
    """The features of observations, float32[n, N]."""
    field = fields(observation)
    hand, trick, turn_up = (field[name].unflatten(1, (4, NUM_RANKS)) for name in ("hand", "trick", "turn_up"))
    played = field["played"].unflatten(1, (4, 4, NUM_RANKS))
    trump, led = field["trump"][:, :4], field["led"]
    unseen = (_in_pack(hand + played[:, 0]) - hand - played.sum(1)).clamp(min=0)
    threats = _above(unseen)
    master = (threats == 0).float()

    ruffed = (trick.amax(2) * trump * (1 - led)).amax(1, keepdim=True)
    on_top = ruffed * trump + (1 - ruffed) * led
    trick_above = _above(trick).clamp(max=1)
    best = trick * (1 - trick_above) * on_top[..., None]
    higher = hand * (1 - trick_above) * torch.maximum(on_top, trump * led.amax(1, keepdim=True))[..., None]

    cards = _card_features(hand, unseen, threats, higher)
    own = [
        trump,
        led,
        hand.sum(2) / 4,
        hand.amax(2),
        unseen.sum(2) / 8,
        unseen.amax(2),
        (hand * master).sum(2) / 2,
        (hand * (threats <= 1)).sum(2) / 2,
        (hand * (threats <= 3)).sum(2) / 2,
        higher.amax(2),
    ]
    by_seat = [field["voids"].unflatten(1, (4, 4))[:, 1:], played.sum(3) / 3]
    shared = [
        field["position"],
        field["winning"][:, 1:],
        field["dealer"][:, 1:] * (turn_up * unseen).sum((1, 2))[:, None],  # who still holds the turn-up
        ruffed,
        (best * master).sum((1, 2))[:, None],
        (best * threats).sum((1, 2))[:, None] / 6,
        hand.sum((1, 2))[:, None] / NUM_RANKS,
    ]
    rows = torch.cat([torch.stack(own, 1), *by_seat, torch.cat(shared, 1)[..., None].expand(-1, -1, 4)], 1)
    roles = torch.stack([trump, led, torch.full_like(led, 0.25)], 1)
    return Description(cards, rows.transpose(1, 2), hand.flatten(1), roles)


def _card_features(hand: Tensor, unseen: Tensor, threats: Tensor, higher: Tensor) -> Tensor:
    """Each argument is float[n, 4, 13]. `higher` marks the held cards that top the trick so far."""
    held_above, held_below = _above(hand), _below(hand)
    columns = [
        higher,
        higher * (_below(higher) == 0),
        threats / 6,
        *((threats == count).float() for count in range(3)),
        _below(unseen) / 6,
        held_above / 3,
        held_below / 3,
        (held_above == 0).float(),
        (held_below == 0).float(),
        torch.linspace(0, 1, NUM_RANKS, device=hand.device).expand_as(hand),
    ]
    return torch.stack(columns, 1).flatten(2).transpose(1, 2)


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
        logits = self._score_hand(features, suits, table).reshape(*observation.shape[:-1], NUM_CARDS)
        if mask is not None:
            logits = logits.masked_fill(mask == 0, RULED_OUT)
        return logits, self.critic(table).reshape(*observation.shape[:-1], 1)

    def value(self, observation: Tensor) -> Tensor:
        """The values alone, float[..., 1], at a fraction of the cost."""
        values: Tensor = self.critic(self._read(observation)[2])
        return values.reshape(*observation.shape[:-1], 1)

    def _read(self, observation: Tensor) -> tuple[Description, Tensor, Tensor]:
        """The features, a code for each suit, float[n, 4, width], and one for the table, float[n, width]."""
        features = describe(observation)
        suits = self.suit_layer(features.suits).relu()
        return features, suits, self.table_layer((features.roles @ suits).flatten(1)).relu()

    def _score_hand(self, features: Description, suits: Tensor, table: Tensor) -> Tensor:
        # A hand has at most 13 cards, so scoring only those saves three quarters of the work.
        held, cards = features.hand.topk(NUM_RANKS, dim=1)
        described = features.cards.gather(1, cards[..., None].expand(-1, -1, CARD_FEATURES))
        context = self.suit_to_card(suits) + self.table_to_card(table)[:, None]
        in_suit = (cards[..., None] // NUM_RANKS == torch.arange(4, device=cards.device)).float()
        codes = (self.card_layer(described) + in_suit @ context).relu()
        scores = self.actor(codes)[..., 0].masked_fill(held == 0, RULED_OUT)
        return torch.full_like(features.hand, RULED_OUT).scatter(1, cards, scores.to(features.hand.dtype))


class SuitActor(SuitNetwork):
    """The same weights as a network of today's kind, which gives logits alone."""

    def forward(self, observation: Tensor, mask: Tensor | None = None) -> Tensor:  # type: ignore[override]
        return super().forward(observation, mask)[0]


def _in_pack(dealt: Tensor) -> Tensor:
    """1 for each rank of the pack, float[n, 1, 13], from a seat's cards as dealt, float[n, 4, 13]."""
    ranks = torch.arange(NUM_RANKS, dtype=torch.float32, device=dealt.device)
    return (ranks >= NUM_RANKS - dealt.sum((1, 2), keepdim=True)).float()


def _above(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those after it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).tril(-1)


def _below(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those before it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).triu(1)


def _head(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, 1))
