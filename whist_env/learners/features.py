"""An observation, rearranged so that every suit and every card is described in the same terms.

Plain tensor operations, so they run on any device, under `vmap`, and on the zeros and random samples
that libraries send through a network. Saved weights depend on them: a change needs a new format version.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from whist_env.engine.layout import OBSERVATION_SLICES

CARD_FEATURES = 12
SUIT_FEATURES = 31


class Features(NamedTuple):
    """What the network reads."""

    cards: Tensor  # float[n, 52, CARD_FEATURES]
    suits: Tensor  # float[n, 4, SUIT_FEATURES]; each ends with the same facts about the trick
    hand: Tensor  # float[n, 52]
    roles: Tensor  # float[n, 3, 4]: weights that pick out the trump suit, the suit led and the mean suit


def describe(observation: Tensor) -> Features:
    """The features of observations, float32[n, N]."""
    field = {name: observation[:, span] for name, span in OBSERVATION_SLICES.items()}
    hand, trick, turn_up = (field[name].unflatten(1, (4, 13)) for name in ("hand", "trick", "turn_up"))
    played = field["played"].unflatten(1, (4, 4, 13))
    trump, led = field["trump"][:, :4], field["led"]
    unseen = (1 - hand - played.sum(1)).clamp(min=0)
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
        hand.sum((1, 2))[:, None] / 13,
    ]
    rows = torch.cat([torch.stack(own, 1), *by_seat, torch.cat(shared, 1)[..., None].expand(-1, -1, 4)], 1)
    roles = torch.stack([trump, led, torch.full_like(led, 0.25)], 1)
    return Features(cards, rows.transpose(1, 2), hand.flatten(1), roles)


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
        torch.linspace(0, 1, 13, device=hand.device).expand_as(hand),
    ]
    return torch.stack(columns, 1).flatten(2).transpose(1, 2)


def _above(cards: Tensor) -> Tensor:
    """For each card, how many of `cards` are higher in its suit."""
    return cards @ cards.new_ones(13, 13).tril(-1)


def _below(cards: Tensor) -> Tensor:
    """For each card, how many of `cards` are lower in its suit."""
    return cards @ cards.new_ones(13, 13).triu(1)
