"""Counts and numbers the ways to share out the unseen cards. The most, 39! / 13!^3, fits an int64."""

import numpy as np

from whist_env.cards import NUM_CARDS, Seat
from whist_env.engine.bits import count
from whist_env.engine.holders import may_hold, unseen
from whist_env.engine.jit import kernel
from whist_env.engine.record import Floats, Ints, Records, View


@kernel
def _unseen_cards(view: View) -> Ints:
    cards = unseen(view)
    return np.array([card for card in range(NUM_CARDS) if cards >> card & 1], np.int64)


@kernel
def _hand_size(view: View, seat: Seat) -> int:
    return max(int(view.ranks) - count(view.played[seat]), 0)


@kernel
def _ways(view: View, cards: Ints) -> Ints:
    """`ways[i, a, b]` shares out `cards[i:]` with `a` to seat 1, `b` to seat 2 and the rest to seat 3.

    Index -1 is a spare row of zeros, which stands for a hand with no room left.
    """
    firsts, seconds = _hand_size(view, 1), _hand_size(view, 2)
    ways = np.zeros((len(cards) + 1, firsts + 2, seconds + 2), np.int64)
    ways[len(cards), 0, 0] = len(cards) == firsts + seconds + _hand_size(view, 3)
    for i in range(len(cards) - 1, -1, -1):
        one, two, three = (
            may_hold(view, 1) >> cards[i] & 1,
            may_hold(view, 2) >> cards[i] & 1,
            may_hold(view, 3) >> cards[i] & 1,
        )
        after = ways[i + 1]
        for a in range(firsts + 1):
            for b in range(seconds + 1):
                ways[i, a, b] = one * after[a - 1, b] + two * after[a, b - 1] + three * after[a, b]
    return ways


@kernel
def count_deals(views: Records) -> int:
    """How many deals fit the first view."""
    view = views[0]
    return int(_ways(view, _unseen_cards(view))[0, _hand_size(view, 1), _hand_size(view, 2)])


@kernel
def numbered_deals(deals: Records, numbers: Ints) -> None:
    """Fill copies of one view, TABLE[n], with the deals of these numbers, int[n], below `count_deals`."""
    cards = _unseen_cards(deals[0])
    ways = _ways(deals[0], cards)
    for row in range(len(deals)):
        _deal_number(deals[row], cards, ways, numbers[row])


@kernel
def _deal_number(view: View, cards: Ints, ways: Ints, number: int) -> None:
    view.hands[1] = view.hands[2] = view.hands[3] = 0
    a, b = _hand_size(view, 1), _hand_size(view, 2)
    possible = may_hold(view, 1), may_hold(view, 2), may_hold(view, 3)
    for i, card in enumerate(cards):
        for seat in range(1, 4):
            share = (possible[seat - 1] >> card & 1) * ways[i + 1, a - (seat == 1), b - (seat == 2)]
            if number < share:
                view.hands[seat] |= 1 << card
                a, b = a - (seat == 1), b - (seat == 2)
                break
            number -= share


@kernel
def fill_holding_probabilities(views: Records, chances: Floats) -> int:
    """Fill zeros, float32[n, 3, 52]. Returns the first row that no deal fits, or -1."""
    for row in range(len(views)):
        cards = _unseen_cards(views[row])
        ways = _ways(views[row], cards)
        if ways[0, -2, -2] == 0:
            return row
        _fill_chances(views[row], cards, ways, chances[row])
    return -1


@kernel
def _fill_chances(view: View, cards: Ints, ways: Ints, chances: Floats) -> None:
    """`paths[i, a, b]` counts the ways to share out `cards[:i]` that leave room for `a` and `b` more."""
    paths = np.zeros(ways.shape)
    paths[0, -2, -2] = 1
    for i, card in enumerate(cards):
        for seat in range(1, 4):
            if may_hold(view, seat) >> card & 1:
                first, second, deals = int(seat == 1), int(seat == 2), 0.0
                for a in range(first, ways.shape[1] - 1):
                    for b in range(second, ways.shape[2] - 1):
                        paths[i + 1, a - first, b - second] += paths[i, a, b]
                        deals += paths[i, a, b] * ways[i + 1, a - first, b - second]
                chances[seat - 1, card] = deals / ways[0, -2, -2]
