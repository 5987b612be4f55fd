"""What torch networks read: the features of `arrays.features` on tensors, and the history of play."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor

from whist_env.arrays.features import Backend, Encoder, split_fields
from whist_env.arrays.features import Features as Features
from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import legal_masks, observations
from whist_env.engine.record import Records
from whist_env.networks.kernels import encode_views, possible_holders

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


def restarted(memory: Tensor, start: Tensor, observation: Tensor) -> Tensor:
    """A memory, [n, ...], that holds `start` again for the seats whose turn is their first of a deal."""
    is_new_deal = fields(observation)["tricks"].sum(1) == 0
    return torch.where(is_new_deal.reshape(-1, *[1] * (memory.ndim - 1)), start, memory)


class ViewPositions:
    """The `Positions` of views, TABLE[n], each form made by a kernel when it is first needed."""

    def __init__(self, views: Records, device: torch.device) -> None:
        self.views, self._device = np.ascontiguousarray(views), device

    @cached_property
    def observation(self) -> Tensor:
        return self._tensor(observations(self.views)["observation"])

    @cached_property
    def legal(self) -> Tensor:
        return self._tensor(legal_masks(self.views).view(np.bool_))

    @cached_property
    def features(self) -> Features:
        return Features(*map(self._tensor, encode_views(self.views)))

    @cached_property
    def possible(self) -> Tensor:
        return self._tensor(possible_holders(self.views))

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)


class ObservedPositions:
    """The `Positions` of observations, float32[n, 465], and their masks, made on their own device."""

    def __init__(self, observation: Tensor, mask: Tensor) -> None:
        self.observation, self.legal = observation, mask.bool()

    @cached_property
    def features(self) -> Features:
        return encode(self.observation)

    @cached_property
    def possible(self) -> Tensor:
        return may_hold(self.observation)

    def select(self, rows: Tensor) -> "ObservedPositions":
        """Some of the positions, which share the features if those are made already."""
        chosen = ObservedPositions(self.observation[rows], self.legal[rows])
        if "features" in vars(self):
            chosen.features = Features(*(part[rows] for part in self.features))
        return chosen


# A batch of positions in each form that a network or a critic may read: `observation`, float32[n, 465];
# `legal`, bool[n, 52]; `features`; and `possible`, bool[n, 3, 52], the cards that each other seat may hold.
Positions: TypeAlias = ViewPositions | ObservedPositions


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, dtype=torch.float32, device=like.device)


def _encoder(observation: Tensor) -> Encoder:
    return Encoder(Backend(torch, Tensor.float, Tensor.long, _count), observation)
