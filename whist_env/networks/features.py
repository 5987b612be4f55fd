"""What torch networks read: the features of `arrays.features` on tensors, and the history of play."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from whist_env.arrays.features import Backend, Encoder, split_fields
from whist_env.arrays.features import Features as Features
from whist_env.cards import NUM_CARDS, NUM_RANKS

NO_CARD_TOKEN, NO_SEAT_TOKEN = NUM_CARDS, 4


class History(NamedTuple):
    """The deal so far, as tokens for embeddings of 53 cards and 5 seats."""

    cards: Tensor  # int[..., 52]: the cards in the order played, then 52
    seats: Tensor  # int[..., 52]: who played each, clockwise from the observer at 0, then 4


def history(observation: Any) -> History:
    """List the cards in the order played, with the seat that played each, for sequence models.

    Args:
        observation: A tensor or an array, float[..., 465], or the dict that holds it. Under short recall
            each card keeps its place, and the forgotten ones are padding.

    Returns:
        The tokens `cards` and `seats`, each int64[..., 52].
    """
    values = observation["observation"] if isinstance(observation, Mapping) else observation
    values = values if isinstance(values, Tensor) else torch.tensor(values)
    field = fields(values)
    place = (field["order"] * NUM_CARDS).round().long().clamp(0, NUM_CARDS)
    played = field["played"].reshape(-1, 4, NUM_CARDS)
    seat = (played * _count(4, played)[:, None]).sum(1).long().clamp(0, 3)

    def in_order(tokens: Tensor, padding: int) -> Tensor:
        shifted = tokens.new_zeros(place.shape[0], NUM_CARDS + 1).scatter_add(1, place, tokens - padding)
        return (shifted[:, 1:] + padding).clamp(0, padding).reshape(*values.shape[:-1], NUM_CARDS)

    cards = torch.arange(NUM_CARDS, device=place.device).expand_as(place)
    return History(in_order(cards, NO_CARD_TOKEN), in_order(seat, NO_SEAT_TOKEN))


def fields(observation: Tensor) -> dict[str, Tensor]:
    """Each field of observations, float[..., 465], by name, with one leading axis."""
    return split_fields(observation.float())


def encode(observation: Tensor) -> Features:
    """The features of observations, float[n, 465]."""
    return _encoder(observation).features()


def encode_hands(observation: Tensor, hands: Tensor) -> Tensor:
    """What a critic also reads, float[n, 4, HANDS_SIZE], from the hands, [n, 4, 52], from the observer on."""
    return cast(Tensor, _encoder(observation).hands(hands))


def may_hold(observation: Tensor) -> Tensor:
    """Whether the rules let seat 1, 2 or 3 hold each card, bool[n, 3, 52]."""
    return cast(Tensor, _encoder(observation).may_hold())


def in_pack(dealt: Tensor) -> Tensor:
    """1 for each rank of the pack, float[n, 1, 13], from a seat's cards as dealt, float[n, 4, 13]."""
    return (_count(NUM_RANKS, dealt) >= NUM_RANKS - dealt.sum((1, 2), keepdim=True)).float()


def above(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those after it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).tril(-1)


def below(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those before it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).triu(1)


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, dtype=torch.float32, device=like.device)


def _encoder(observation: Tensor) -> Encoder:
    return Encoder(Backend(torch, Tensor.float, Tensor.long, _count), observation)
