"""The fields of the built-in features, and kernels that fill them from views.

`features.py` defines the values, and a test holds these equal to them. A *live rank* counts only the cards
still in play, so that a master card looks like an ace. In a view under short recall, forgotten cards count as
still in play.
"""

import numpy as np

from whist_env.cards import NO_CARD, NO_TRUMP, NUM_CARDS, NUM_RANKS, Bitboard, Card
from whist_env.engine.bits import SUIT_BITS, count, highest, lowest
from whist_env.engine.holders import may_hold, pack
from whist_env.engine.jit import kernel
from whist_env.engine.layout import Field, offsets
from whist_env.engine.record import Flags, Floats, Ints, Records, View
from whist_env.rules import MAX_POINTS

LONG_HAND, LONG_SUIT, MANY_TRICKS, FAR_FROM_GAME = 7, 6, 8, 7  # where each count stops

SUIT_FIELDS = (
    Field("hand", NUM_RANKS, "ranks held"),
    Field("played", 4 * NUM_RANKS, "ranks that each seat has played"),
    Field("live_hand", NUM_RANKS, "live ranks held"),
    Field("live_unseen", NUM_RANKS, "live ranks that the other seats hold"),
    Field("live_trick", NUM_RANKS, "live ranks in the unfinished trick"),
    Field("live_best", NUM_RANKS, "the live rank that is winning it"),
    Field("turn_up", 3, "the seat that still holds the turn-up"),
    Field("turn_up_rank", 2, "how high the turn-up is, and the share of our cards above it"),
    Field("length", LONG_HAND, "cards held: more than 0, more than 1, ..."),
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
    Field("tricks_played", NUM_RANKS - 1, "more than 0, more than 1, ..."),
    Field("dealer", 4, "the dealer's seat"),
    Field("no_trump", 1, "whether there is no trump"),
    Field("shown", 1, "whether a card was turned up"),
    Field("tricks", 2 * MANY_TRICKS, "each side's tricks: more than 0, more than 1, ..."),
    Field("needed", 2 * FAR_FROM_GAME, "the points that each side needs for game: more than 1, than 2, ..."),
    Field("lead", 1, "our points minus theirs"),
    Field("score", 2, "each side's share of the target"),
    Field("games", 2, "each side's games"),
    Field("target", 1, "the points that win a game"),
    Field("honours", 1, "whether honours count"),
    Field("missing", 1, "the share of the thirteen ranks that the pack lacks"),
)
HANDS_FIELDS = (
    Field("live_hands", 4 * NUM_RANKS, "live ranks that each seat holds"),
    Field("lengths", 4 * LONG_SUIT, "for each seat: more than 0 cards, more than 1, ..."),
    Field("masters", 4, "each seat's cards that are above all of the other side's"),
    Field("ruffs", 4, "rounds that each seat could ruff while partner follows"),
    Field("trump", 1, "whether the suit is trump"),
)
_FIELDS = {"Suit": SUIT_FIELDS, "Table": TABLE_FIELDS, "Hands": HANDS_FIELDS}
SUIT_SIZE, TABLE_SIZE, HANDS_SIZE = (sum(field.size for field in fields) for fields in _FIELDS.values())
_SUIT, _TABLE, _HANDS = (offsets(name, __name__, fields) for name, fields in _FIELDS.items())

POOLS = 3  # the trump suit, the suit led, and the mean of all four
SCORES = (
    3 * NUM_RANKS
)  # a card is scored by its rank, by its live rank, and by its place in the hand from below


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
        seat, suit, height = (
            view.players[ply],
            view.plays[ply] // NUM_RANKS,
            (view.plays[ply] % NUM_RANKS + 1) / 7,
        )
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
