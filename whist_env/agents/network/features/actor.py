"""What the policy reads, from a view alone. Every suit is described in the same way."""

from typing import NamedTuple

import numpy as np

from whist_env.agents.network.features.ranks import (
    in_suit,
    live_cards,
    live_rank,
    mark_live_ranks,
    mark_ranks,
    trick_cards,
)
from whist_env.cards import NO_CARD, NO_TRUMP
from whist_env.engine.bits import count, lowest
from whist_env.engine.jit import kernel
from whist_env.engine.layout import Field, offsets
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Floats, Ints, Records, View

SUIT_FIELDS = (
    Field("hand", 13, "ranks held"),
    Field("played", 4 * 13, "ranks that each seat has played"),
    Field("live_hand", 13, "live ranks held"),
    Field("live_unseen", 13, "live ranks that the other seats hold"),
    Field("live_trick", 13, "live ranks in the unfinished trick"),
    Field("live_best", 13, "the live rank that is winning it"),
    Field("turn_up", 3, "the seat that still holds the turn-up"),
    Field("turn_up_rank", 2, "how high the turn-up is, and the share of our cards above it"),
    Field("length", 7, "cards held: more than 0, more than 1, ..."),
    Field("unseen", 1, "cards that the other seats hold"),
    Field("voids", 3, "seats that have shown out"),
    Field("trump", 1, "whether it is trump"),
    Field("led", 1, "whether it was led to the unfinished trick"),
    Field("leads", 4, "how often each seat has led it"),
    Field("opened", 4, "the seat that led it first"),
    Field("first_lead", 4, "seats whose first lead it was"),
    Field("discards", 4, "how often each seat has played it to another suit"),
    Field("first_discard", 4, "seats whose first such card was in it"),
    Field("first_rank", 4, "the rank of each seat's first card in it"),
    Field("last_rank", 4, "the rank of each seat's latest card in it"),
    Field("echo", 4, "1 where a seat's second card was lower than its first, -1 where higher"),
    Field("recent", 4, "how lately each seat has played it"),
)
TABLE_FIELDS = (
    Field("position", 4, "cards in the unfinished trick"),
    Field("winning", 4, "the seat that is winning it"),
    Field("tricks_played", 12, "more than 0, more than 1, ..."),
    Field("dealer", 4, "the dealer's seat"),
    Field("no_trump", 1, "whether there is no trump"),
    Field("shown", 1, "whether a card was turned up"),
)
SUIT_SIZE, TABLE_SIZE = (sum(field.size for field in fields) for fields in (SUIT_FIELDS, TABLE_FIELDS))
_SUIT, _TABLE = offsets("Suit", __name__, SUIT_FIELDS), offsets("Table", __name__, TABLE_FIELDS)

POOLS = 3  # the trump suit, the suit led, and the mean of all four
RANKINGS = 3  # a card is scored by its rank, by its live rank, and by its place in the hand from below
SCORES = 13 * RANKINGS
MOST_LEGAL = 13


class Features(NamedTuple):
    """A batch of positions. A *slot* is a place in the list of a position's legal cards."""

    suits: Floats  # [n, 4, SUIT_SIZE]
    table: Floats  # [n, TABLE_SIZE]
    pools: Floats  # [n, POOLS, 4]: each pool's weights over the suits
    cards: Ints  # [n, MOST_LEGAL]: each slot's card, rising, then NO_CARD
    picks: Ints  # [n, RANKINGS * MOST_LEGAL]: where each slot's scores lie among the 4 * SCORES outputs


def encode(views: Records) -> Features:
    """The features of views, TABLE[n]."""
    size = len(views)
    features = Features(
        np.zeros((size, 4, SUIT_SIZE), np.float32),
        np.zeros((size, TABLE_SIZE), np.float32),
        np.zeros((size, POOLS, 4), np.float32),
        np.full((size, MOST_LEGAL), NO_CARD),
        np.zeros((size, RANKINGS * MOST_LEGAL), np.int64),
    )
    _encode(views, *features)
    return features


@kernel
def _encode(views: Records, suits: Floats, table: Floats, pools: Floats, cards: Ints, picks: Ints) -> None:
    for row in range(len(views)):
        view = views[row]
        _write_cards(view, suits[row])
        _write_counts(view, suits[row])
        _write_signals(view, suits[row])
        _write_table(view, table[row])
        _write_slots(view, cards[row], picks[row])
        for suit in range(4):
            pools[row, 0, suit] = suits[row, suit, _SUIT.trump]
            pools[row, 1, suit] = suits[row, suit, _SUIT.led]
            pools[row, 2, suit] = 0.25


@kernel
def _write_cards(view: View, out: Floats) -> None:
    hand, live, trick = view.hands[0], live_cards(view), trick_cards(view)
    unseen = live & ~hand & ~trick
    mark_ranks(hand, out, _SUIT.hand)
    for seat in range(4):
        mark_ranks(view.played[seat], out, _SUIT.played + 13 * seat)
    mark_live_ranks(hand, live, out, _SUIT.live_hand)
    mark_live_ranks(unseen, live, out, _SUIT.live_unseen)
    mark_live_ranks(trick, live, out, _SUIT.live_trick)
    if trick:
        mark_live_ranks(1 << view.best, live, out, _SUIT.live_best)
    if view.turn_up != NO_CARD and view.dealer != 0 and unseen >> view.turn_up & 1:
        suit = view.turn_up // 13
        held = in_suit(hand, suit)
        out[suit, _SUIT.turn_up + view.dealer - 1] = 1
        out[suit, _SUIT.turn_up_rank] = 2 / (1 + live_rank(view.turn_up, live))
        out[suit, _SUIT.turn_up_rank + 1] = count(held >> view.turn_up % 13) / max(count(held), 1)


@kernel
def _write_counts(view: View, out: Floats) -> None:
    unseen = live_cards(view) & ~view.hands[0] & ~trick_cards(view)
    for suit in range(4):
        for length in range(min(count(in_suit(view.hands[0], suit)), 7)):
            out[suit, _SUIT.length + length] = 1
        out[suit, _SUIT.unseen] = count(in_suit(unseen, suit)) / 6
        for seat in range(1, 4):
            out[suit, _SUIT.voids + seat - 1] = view.voids[seat] >> suit & 1
        out[suit, _SUIT.trump] = suit == view.trump
        out[suit, _SUIT.led] = suit == view.led and view.ply & 3 != 0


@kernel
def _write_signals(view: View, out: Floats) -> None:
    """The order of play, summed up in the terms that partners signal in."""
    opened = have_led = have_discarded = 0
    for ply in range(view.ply):
        seat, suit, height = view.players[ply], view.plays[ply] // 13, (view.plays[ply] % 13 + 1) / 7
        if ply & 3 == 0:
            out[suit, _SUIT.leads + seat] += 0.7
            out[suit, _SUIT.opened + seat] += ~opened >> suit & 1
            out[suit, _SUIT.first_lead + seat] += ~have_led >> seat & 1
            opened |= 1 << suit
            have_led |= 1 << seat
        elif suit != view.plays[ply & ~3] // 13:
            out[suit, _SUIT.discards + seat] += 0.7
            out[suit, _SUIT.first_discard + seat] += ~have_discarded >> seat & 1
            have_discarded |= 1 << seat
        first = out[suit, _SUIT.first_rank + seat]
        if first == 0:
            out[suit, _SUIT.first_rank + seat] = height
        elif out[suit, _SUIT.echo + seat] == 0:
            out[suit, _SUIT.echo + seat] = 1 if height < first else -1
        out[suit, _SUIT.last_rank + seat] = height
        out[suit, _SUIT.recent + seat] = 1 / (1 + view.ply // 4 - ply // 4)


@kernel
def _write_table(view: View, out: Floats) -> None:
    out[_TABLE.position + (view.ply & 3)] = 1
    out[_TABLE.winning + view.winner] = view.ply & 3 != 0
    for trick in range(min(view.ply // 4, 12)):
        out[_TABLE.tricks_played + trick] = 0.5
    out[_TABLE.dealer + view.dealer] = 1
    out[_TABLE.no_trump] = view.trump == NO_TRUMP
    out[_TABLE.shown] = view.turn_up != NO_CARD


@kernel
def _write_slots(view: View, cards: Ints, picks: Ints) -> None:
    legal, live = legal_cards(view), live_cards(view)
    for slot in range(min(count(legal), MOST_LEGAL)):
        card = cards[slot] = lowest(legal)
        legal &= legal - 1
        suit, rank = divmod(card, 13)
        lower = count(in_suit(view.hands[0], suit) & (1 << rank) - 1)
        picks[slot] = SCORES * suit + rank
        picks[MOST_LEGAL + slot] = SCORES * suit + 13 + live_rank(card, live)
        picks[2 * MOST_LEGAL + slot] = SCORES * suit + 26 + lower
