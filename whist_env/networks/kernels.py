"""Kernels around a network on a CPU: from views to its features, and from its logits to legal scores.

`arrays.features` defines the features, and a test holds these equal to them.
"""

import numpy as np

from whist_env.arrays.features import (
    FAR_FROM_GAME,
    HANDS_FIELDS,
    HANDS_SIZE,
    LONG_HAND,
    LONG_SUIT,
    MANY_TRICKS,
    POOLS,
    SUIT_FIELDS,
    SUIT_SIZE,
    TABLE_FIELDS,
    TABLE_SIZE,
)
from whist_env.cards import NO_CARD, NO_TRUMP, NUM_CARDS, NUM_RANKS, SUIT_BITS, Bitboard, Card
from whist_env.engine.bits import count, highest, lowest
from whist_env.engine.game import legal_cards
from whist_env.engine.jit import kernel
from whist_env.engine.observation import may_hold, offsets, pack
from whist_env.engine.record import Flags, Floats, Ints, Records, View
from whist_env.rules import MAX_POINTS

_SUIT = offsets("Suit", __name__, SUIT_FIELDS)
_TABLE = offsets("Table", __name__, TABLE_FIELDS)
_HANDS = offsets("Hands", __name__, HANDS_FIELDS)


@kernel
def at_zero_score(views: Records, points_to_win: int, honours: bool) -> Records:
    """Copy views, TABLE[n], with a score of 0-0 under these two rule options."""
    shown = views.copy()
    for view in shown:
        view.score[:] = view.games[:] = 0
        view.points_to_win, view.honours = points_to_win, honours
    return shown


@kernel
def forced_cards(views: Records) -> tuple[Ints, Ints]:
    """Each view's lowest legal card, and the rows of the views that have another."""
    cards, is_free = np.empty(len(views), np.int64), np.empty(len(views), np.bool_)
    for row in range(len(views)):
        legal = legal_cards(views[row])
        cards[row], is_free[row] = lowest(legal), count(legal) > 1
    return cards, np.nonzero(is_free)[0]


@kernel
def mask_logits(views: Records, logits: Floats) -> bool:
    """In place, move each view's best legal logit to 0 and its illegal ones to minus infinity.

    Returns whether every view has a finite best.
    """
    for row in range(len(views)):
        legal, best = legal_cards(views[row]), np.float32(-np.inf)
        for card in range(NUM_CARDS):
            if legal >> card & 1:
                best = np.maximum(best, logits[row, card])
        if not np.isfinite(best):
            return False
        for card in range(NUM_CARDS):
            logits[row, card] = logits[row, card] - best if legal >> card & 1 else -np.inf
    return True


@kernel
def encode_views(views: Records) -> tuple[Floats, Floats, Floats, Ints]:
    """The arrays of `Features`, for views, TABLE[n]."""
    size = len(views)
    suits, table = np.zeros((size, 4, SUIT_SIZE), np.float32), np.zeros((size, TABLE_SIZE), np.float32)
    pools, picks = np.empty((size, POOLS, 4), np.float32), np.empty((size, 4, 2 * NUM_RANKS), np.int64)
    for row in range(size):
        view = views[row]
        _write_cards(view, suits[row])
        _write_counts(view, suits[row])
        _write_signals(view, suits[row])
        _write_table(view, table[row])
        _write_score(view, table[row])
        _write_picks(view, picks[row])
        for suit in range(4):
            pools[row, 0, suit] = suits[row, suit, _SUIT.trump]
            pools[row, 1, suit] = suits[row, suit, _SUIT.led]
            pools[row, 2, suit] = 0.25
    return suits, table, pools, picks


@kernel
def _write_cards(view: View, out: Floats) -> None:
    hand, live, trick = view.hands[0], live_cards(view), trick_cards(view)
    unseen = live & ~hand & ~trick
    mark_ranks(hand, out, _SUIT.hand)
    for seat in range(4):
        mark_ranks(view.played[seat], out, _SUIT.played + NUM_RANKS * seat)
    mark_live_ranks(hand, live, out, _SUIT.live_hand)
    mark_live_ranks(unseen, live, out, _SUIT.live_unseen)
    mark_live_ranks(trick, live, out, _SUIT.live_trick)
    if trick:
        mark_live_ranks(1 << view.best, live, out, _SUIT.live_best)
    if view.turn_up != NO_CARD and view.dealer != 0 and unseen >> view.turn_up & 1:
        suit = view.turn_up // NUM_RANKS
        held = in_suit(hand, suit)
        out[suit, _SUIT.turn_up + view.dealer - 1] = 1
        out[suit, _SUIT.turn_up_rank] = 2 / (1 + live_rank(view.turn_up, live))
        out[suit, _SUIT.turn_up_rank + 1] = count(held >> view.turn_up % NUM_RANKS) / max(count(held), 1)


@kernel
def _write_counts(view: View, out: Floats) -> None:
    unseen = live_cards(view) & ~view.hands[0] & ~trick_cards(view)
    for suit in range(4):
        for length in range(min(count(in_suit(view.hands[0], suit)), LONG_HAND)):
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
    for ply in range(view.forgotten, view.ply):
        seat, card = view.players[ply], view.plays[ply]
        suit, height = card // NUM_RANKS, (card % NUM_RANKS + 1) / 7
        if ply & 3 == 0:
            out[suit, _SUIT.leads + seat] += 0.7
            out[suit, _SUIT.opened + seat] += ~opened >> suit & 1
            out[suit, _SUIT.first_lead + seat] += ~have_led >> seat & 1
            opened |= 1 << suit
            have_led |= 1 << seat
        elif suit != view.plays[ply & ~3] // NUM_RANKS:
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
    for trick in range(min(view.ply // 4, NUM_RANKS - 1)):
        out[_TABLE.tricks_played + trick] = 0.5
    out[_TABLE.dealer + view.dealer] = 1
    out[_TABLE.no_trump] = view.trump == NO_TRUMP
    out[_TABLE.shown] = view.turn_up != NO_CARD


@kernel
def _write_score(view: View, out: Floats) -> None:
    for side in range(2):
        for trick in range(min(view.tricks[side], MANY_TRICKS)):
            out[_TABLE.tricks + MANY_TRICKS * side + trick] = 0.5
        for point in range(min(view.points_to_win - view.score[side] - 1, FAR_FROM_GAME)):
            out[_TABLE.needed + FAR_FROM_GAME * side + point] = 0.5
        out[_TABLE.score + side] = view.score[side] / view.points_to_win
        out[_TABLE.games + side] = view.games[side]
    out[_TABLE.lead] = (view.score[0] - view.score[1]) / 10
    out[_TABLE.target] = view.points_to_win / MAX_POINTS
    out[_TABLE.honours] = view.honours
    out[_TABLE.missing] = 1 - view.ranks / NUM_RANKS


@kernel
def _write_picks(view: View, out: Ints) -> None:
    live = live_cards(view)
    for suit in range(4):
        alive, held = in_suit(live, suit), in_suit(view.hands[0], suit)
        for rank in range(NUM_RANKS):
            out[suit, rank] = NUM_RANKS + count(alive >> rank + 1)
            out[suit, NUM_RANKS + rank] = 2 * NUM_RANKS + count(held & (1 << rank) - 1)


@kernel
def encode_view_hands(views: Records, hands: Ints) -> Floats:
    """What only a critic may read: float32[n, 4, HANDS_SIZE]. `hands`, int[n, 4], count from the viewer."""
    features = np.zeros((len(views), 4, HANDS_SIZE), np.float32)
    for row in range(len(views)):
        out, live, trump = features[row], live_cards(views[row]), views[row].trump
        for seat in range(4):
            hand, partner = hands[row, seat], hands[row, seat ^ 2]
            theirs = hands[row, seat ^ 1] | hands[row, seat ^ 3]
            mark_live_ranks(hand, live, out, _HANDS.live_hands + NUM_RANKS * seat)
            for suit in range(4):
                length = count(in_suit(hand, suit))
                for shorter in range(min(length, LONG_SUIT)):
                    out[suit, _HANDS.lengths + LONG_SUIT * seat + shorter] = 1
                out[suit, _HANDS.masters + seat] = (
                    count(in_suit(hand, suit) >> highest(in_suit(theirs, suit)) + 1) / 2
                )
                shortness = max(count(in_suit(partner, suit)) - length, 0) * (suit != trump)
                out[suit, _HANDS.ruffs + seat] = min(shortness, count(in_suit(hand, trump))) / 2
                out[suit, _HANDS.trump] = suit == trump
    return features


@kernel
def possible_holders(views: Records) -> Flags:
    """Whether seat 1, 2 or 3 may hold each card: bool[n, 3, 52]."""
    possible = np.empty((len(views), 3, NUM_CARDS), np.bool_)
    for row in range(len(views)):
        for seat in range(1, 4):
            view = views[row]
            cards = may_hold(view, seat) if count(view.played[seat]) + view.forgotten // 4 < view.ranks else 0
            for card in range(NUM_CARDS):
                possible[row, seat - 1, card] = cards >> card & 1
    return possible


@kernel
def trick_cards(view: View) -> Bitboard:
    """The cards of the unfinished trick."""
    cards = 0
    for ply in range(view.ply & ~3, view.ply):
        cards |= 1 << view.plays[ply]
    return cards


@kernel
def live_cards(view: View) -> Bitboard:
    """The cards that are held or lie in the unfinished trick."""
    played: Bitboard = view.played[0] | view.played[1] | view.played[2] | view.played[3]
    return pack(view) & ~played | trick_cards(view)


@kernel
def in_suit(cards: Bitboard, suit: int) -> Bitboard:
    """A set's ranks in one suit, as thirteen bits."""
    return cards >> NUM_RANKS * suit & SUIT_BITS


@kernel
def live_rank(card: Card, live: Bitboard) -> int:
    """How many live cards of its suit are higher."""
    return count(in_suit(live, card // NUM_RANKS) >> card % NUM_RANKS + 1)


@kernel
def mark_ranks(cards: Bitboard, out: Floats, start: int) -> None:
    """Set `out[suit, start + rank]` for each card."""
    while cards:
        card = lowest(cards)
        out[card // NUM_RANKS, start + card % NUM_RANKS] = 1
        cards &= cards - 1


@kernel
def mark_live_ranks(cards: Bitboard, live: Bitboard, out: Floats, start: int) -> None:
    """Set `out[suit, start + live rank]` for each card."""
    while cards:
        card = lowest(cards)
        out[card // NUM_RANKS, start + live_rank(card, live)] = 1
        cards &= cards - 1
