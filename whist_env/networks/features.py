"""What networks read, as functions of the observation. Every suit is described in the same way.

These are plain tensor operations of fixed shapes, so they run on any device, trace and export, and take the
zeros and random samples that libraries send through a network. `kernels.py` gives the same values faster on
a CPU. Shipped weights depend on them, so a change here is a new architecture.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.layout import OBSERVATION_SIZE, OBSERVATION_SLICES
from whist_env.errors import InvalidInputError
from whist_env.networks.kernels import FAR_FROM_GAME, LONG_HAND, LONG_SUIT, MANY_TRICKS
from whist_env.rules import MAX_POINTS

NO_CARD_TOKEN, NO_SEAT_TOKEN = NUM_CARDS, 4


class Features(NamedTuple):
    """A batch of positions. `kernels.py` lists the fields of `suits` and `table`."""

    suits: Tensor  # float[n, 4, SUIT_SIZE]
    table: Tensor  # float[n, TABLE_SIZE]
    pools: Tensor  # float[n, POOLS, 4]: each pool's weights over the suits
    picks: Tensor  # int[n, 4, 26]: each card's live rank + 13, then its place in the hand from below + 26


class History(NamedTuple):
    """The deal so far, as tokens for embeddings of 53 cards and 5 seats."""

    cards: Tensor  # int[..., 52]: the cards in the order played, then 52
    seats: Tensor  # int[..., 52]: who played each, clockwise from the observer at 0, then 4


def history(observation: Any) -> History:
    """The cards in the order played, with their seats.

    `observation` is a tensor or an array, float[..., 465], or the dict that holds it. Under short recall
    each card keeps its place, and the forgotten ones are padding.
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
    if observation.shape[-1:] != (OBSERVATION_SIZE,):
        raise InvalidInputError(
            f"observations have shape (..., {OBSERVATION_SIZE}), not {tuple(observation.shape)}"
        )
    rows = observation.reshape(-1, OBSERVATION_SIZE).float()
    return {name: rows[:, span] for name, span in OBSERVATION_SLICES.items()}


class _Cards:
    """Where the cards lie, each as float[n, 4 suits, 13 ranks]. *Live* cards are held or in the trick.

    Under short recall a forgotten card counts as unseen and live, since the observation cannot tell.
    """

    def __init__(self, observation: Tensor) -> None:
        self.field = field = fields(observation)
        self.hand, self.trick = (
            field["hand"].reshape(-1, 4, NUM_RANKS),
            field["trick"].reshape(-1, 4, NUM_RANKS),
        )
        self.played = field["played"].reshape(-1, 4, 4, NUM_RANKS)  # by seat
        self.gone = self.played.sum(1)
        # Counted from the tricks won, since short recall does not show every card played.
        self.tricks_played = (field["tricks"].sum(1, keepdim=True) * NUM_RANKS).round()
        self.cards_played = self.tricks_played + (self.played * self.trick[:, None]).sum((2, 3))  # by seat
        self.ranks = self.hand.sum((1, 2))[:, None] + self.cards_played[:, :1]  # in the pack
        pack = (_count(NUM_RANKS, self.hand) >= NUM_RANKS - self.ranks[..., None]).float()
        self.unseen = (pack - self.gone - self.hand).clamp(min=0)
        self.live_rank = above((self.unseen + self.hand + self.trick).clamp(max=1)).long()

    def by_live_rank(self, sets: Tensor) -> Tensor:
        """Sets of live cards, float[n, 4, k, 13], with a master card first: float[n, 4, 13 k]."""
        places = self.live_rank[:, :, None].expand_as(sets)
        return torch.zeros_like(sets).scatter_add(3, places, sets).flatten(2)


def encode(observation: Tensor) -> Features:
    """The features of observations, float[n, 465]."""
    cards = _Cards(observation)
    field, hand = cards.field, cards.hand
    trump, led = field["trump"][:, :4], field["led"]
    best = cards.trick * (cards.played * field["winning"][:, :, None, None]).sum(1)
    length = hand.sum(2, keepdim=True)
    turn_up = field["turn_up"].reshape(-1, 4, NUM_RANKS) * cards.unseen
    suits = [
        hand,
        cards.played.transpose(1, 2).flatten(2),
        cards.by_live_rank(torch.stack([hand, cards.unseen, cards.trick, best], 2)),
        turn_up.sum(2, keepdim=True) * field["dealer"][:, None, 1:],
        (turn_up * 2 / (1 + cards.live_rank)).sum(2, keepdim=True),
        (turn_up * above(hand)).sum(2, keepdim=True) / length.clamp(min=1),
        _more_than(length, LONG_HAND),
        cards.unseen.sum(2, keepdim=True) / 6,
        field["voids"].reshape(-1, 4, 4)[:, 1:].transpose(1, 2),
        torch.stack([trump, led], 2),
        _signals(cards),
    ]
    pools = torch.stack([trump, led, torch.full_like(led, 0.25)], 1)
    picks = torch.cat(
        [cards.live_rank + NUM_RANKS, below(hand).long().clamp(0, NUM_RANKS - 1) + 2 * NUM_RANKS], 2
    )
    return Features(torch.cat(suits, 2), _table(cards), pools, picks)


def _signals(cards: _Cards) -> Tensor:
    """The order of play, summed up in the terms that partners signal in: float[n, 4, 36]."""
    ply = ((cards.field["order"].reshape(-1, 1, 4, NUM_RANKS) * NUM_CARDS).round() - 1).clamp(
        0, NUM_CARDS - 1
    )
    trick = (ply / 4).floor()
    steps = _count(NUM_RANKS, ply)

    def by_trick(values: Tensor) -> Tensor:
        """From [n, seat, suit, rank] to [n, seat, suit, trick]."""
        return torch.zeros_like(values).scatter_add(3, trick.long().expand_as(values), values)

    def first(events: Tensor) -> Tensor:
        return (below(events) == 0).float()

    heights, leads = by_trick(cards.played * (steps + 1) / 7), by_trick(cards.played * (ply == 4 * trick))
    plays, suit_led = heights.sign(), leads.sum(1, keepdim=True)
    discards = plays * (1 - suit_led)
    earlier, latest = below(plays), (above(plays) == 0).float()
    first_rank, second_rank = (heights * (earlier == 0)).sum(3), (heights * (earlier == 1)).sum(3)
    age = (cards.tricks_played - steps).clamp(min=0)[:, None, None]
    signals = [
        0.7 * leads.sum(3),
        (leads * first(suit_led)).sum(3),
        (leads * first(leads.sum(2, keepdim=True))).sum(3),
        0.7 * discards.sum(3),
        (discards * first(discards.sum(2, keepdim=True))).sum(3),
        first_rank,
        (heights * latest).sum(3),
        (first_rank - second_rank).sign() * second_rank.sign(),
        (plays * latest / (1 + age)).sum(3),
    ]
    return torch.cat(signals, 1).transpose(1, 2)


def _table(cards: _Cards) -> Tensor:
    field = cards.field
    target = (field["points_to_win"] * MAX_POINTS).round()
    score = (field["score"] * target).round()
    columns = [
        field["position"],
        field["winning"],
        _more_than(cards.tricks_played, NUM_RANKS - 1) / 2,
        field["dealer"],
        field["trump"][:, 4:],
        field["turn_up"].sum(1, keepdim=True),
        _more_than((field["tricks"] * NUM_RANKS).round()[..., None], MANY_TRICKS).flatten(1) / 2,
        _more_than((target - score - 1)[..., None], FAR_FROM_GAME).flatten(1) / 2,
        (score[:, :1] - score[:, 1:]) / 10,
        field["score"],
        field["games"] * 2,
        field["points_to_win"],
        field["honours"],
        1 - cards.ranks / NUM_RANKS,
    ]
    return torch.cat(columns, 1)


def encode_hands(observation: Tensor, hands: Tensor) -> Tensor:
    """What a critic sees beyond the policy's view, float[n, 4, HANDS_SIZE].

    `hands`, float[n, 4, 52], are all four, counted from the observer.
    """
    cards = _Cards(observation)
    held = hands.float().reshape(-1, 4, 4, NUM_RANKS).transpose(1, 2)  # suit, seat, rank
    trump, lengths = cards.field["trump"][:, :4, None], held.sum(3)
    theirs = held.roll(1, 2) + held.roll(3, 2)
    shortness = (lengths.roll(2, 2) - lengths).clamp(min=0) * (1 - trump)
    columns = [
        cards.by_live_rank(held),
        _more_than(lengths[..., None], LONG_SUIT).flatten(2),
        (held * (above(theirs) == 0)).sum(3) / 2,
        torch.minimum(shortness, (lengths * trump).sum(1, keepdim=True)) / 2,
        trump,
    ]
    return torch.cat(columns, 2)


def may_hold(observation: Tensor) -> Tensor:
    """Whether the rules let seat 1, 2 or 3 hold each card, bool[n, 3, 52]: `engine.holders`, on tensors."""
    cards = _Cards(observation)
    voids, dealer = cards.field["voids"].reshape(-1, 4, 4, 1), cards.field["dealer"][..., None, None]
    anothers = cards.field["turn_up"].reshape(-1, 1, 4, NUM_RANKS) * (1 - dealer)
    has_cards = (cards.cards_played < cards.ranks)[..., None, None]
    return (cards.unseen[:, None] * (1 - voids) * (1 - anothers) * has_cards)[:, 1:].flatten(2) > 0


def in_pack(dealt: Tensor) -> Tensor:
    """1 for each rank of the pack, float[n, 1, 13], from a seat's cards as dealt, float[n, 4, 13]."""
    return (_count(NUM_RANKS, dealt) >= NUM_RANKS - dealt.sum((1, 2), keepdim=True)).float()


def above(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those after it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).tril(-1)


def below(cards: Tensor) -> Tensor:
    """For each of the 13 places on the last axis, the sum of those before it."""
    return cards @ cards.new_ones(NUM_RANKS, NUM_RANKS).triu(1)


def _more_than(counts: Tensor, size: int) -> Tensor:
    """For counts, [..., 1]: whether each is more than 0, more than 1, ..."""
    return (counts > _count(size, counts)).float()


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, dtype=torch.float32, device=like.device)
