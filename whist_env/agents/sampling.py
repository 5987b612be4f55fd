"""The deals that fit what a seat has seen: hand sizes, shown voids and the turn-up.

They are counted exactly and then numbered, so a draw is one uniform integer. Nothing is rejected,
and the tightest position costs no more than the loosest.
"""

import numpy as np

from whist_env.cards import NUM_CARDS, Seat
from whist_env.engine.bits import Key, below, count, derive, random_card
from whist_env.engine.jit import kernel
from whist_env.engine.observation import may_hold, unseen
from whist_env.engine.record import TABLE, Floats, Ints, Records, View
from whist_env.errors import InvalidInputError

_IMPOSSIBLE = "no deal fits the hand sizes, shown voids and turn-up"
_SWAPS_A_CARD = 12
_FINENESS = 127  # of the draw that accepts a swap


def sample_deals(views: Records | View, n: int, rng: np.random.Generator) -> Records:
    """`n` copies of each view in turn, with the three hidden hands drawn uniformly from those that fit."""
    views = np.atleast_1d(np.asarray(views, TABLE))
    totals = count_deals(views)
    if not totals.all():
        raise InvalidInputError(f"{_IMPOSSIBLE} of view {totals.argmin()}")
    return numbered_deals(views, rng.integers(totals[:, None], size=(len(views), n)))


def holding_probabilities(views: Records) -> Floats:
    """The chance under `sample_deals` that seats 1, 2 and 3 hold each card, float32[n, 3, 52]."""
    chances = np.zeros((len(views), 3, NUM_CARDS), np.float32)
    if (row := _fill_holding_probabilities(views, chances)) >= 0:
        raise InvalidInputError(f"{_IMPOSSIBLE} of view {row}")
    return chances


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
def count_deals(views: Records) -> Ints:
    """How many deals fit each view, int[n]. The most, 39! / 13!^3, fits an int64."""
    totals = np.empty(len(views), np.int64)
    for row in range(len(views)):
        totals[row] = _ways(views[row], _unseen_cards(views[row]))[0, -2, -2]
    return totals


@kernel
def numbered_deals(views: Records, numbers: Ints) -> Records:
    """The deals, TABLE[n * k], that have these numbers, int[n, k], among those that fit each view."""
    each = numbers.shape[1]
    deals = np.empty(numbers.size, views.dtype)
    for row in range(len(views)):
        cards = _unseen_cards(views[row])
        ways = _ways(views[row], cards)
        for draw in range(each):
            deals[each * row + draw] = views[row]
            _deal_number(deals[each * row + draw], cards, ways, numbers[row, draw])
    return deals


@kernel
def _deal_number(view: View, cards: Ints, ways: Ints, number: int) -> None:
    """Each card goes to the seat in whose share of the numbers this one lies."""
    a, b = _hand_size(view, 1), _hand_size(view, 2)
    first_may_hold, second_may_hold = may_hold(view, 1), may_hold(view, 2)
    first_hand = second_hand = 0
    for i, card in enumerate(cards):
        first_share = (first_may_hold >> card & 1) * ways[i + 1, a - 1, b]
        second_share = (second_may_hold >> card & 1) * ways[i + 1, a, b - 1]
        # Arithmetic in place of branches: the processor cannot predict who gets a card.
        past_first = int(number >= first_share)
        past_second = int(number >= first_share + second_share)
        number -= past_first * first_share + past_second * second_share
        to_first, to_second = 1 - past_first, past_first - past_second
        first_hand |= to_first << card
        second_hand |= to_second << card
        a, b = a - to_first, b - to_second
    view.hands[1], view.hands[2] = first_hand, second_hand
    view.hands[3] = unseen(view) & ~first_hand & ~second_hand


@kernel
def _fill_holding_probabilities(views: Records, chances: Floats) -> int:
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


@kernel
def lean_towards(deals: Records, beliefs: Floats, key: Key) -> None:
    """Swap hidden cards by the Metropolis rule, towards the product of their probabilities.

    `beliefs`, float32[n, 3, 52], are those of the `n` views that the deals were drawn for. No swap gives a
    seat a card that it cannot hold, whatever they say.
    """
    for row in range(len(deals)):
        deal, weights = deals[row], beliefs[row * len(beliefs) // len(deals)]
        hands = deal.hands
        possible = may_hold(deal, 1), may_hold(deal, 2), may_hold(deal, 3)
        for swap in range(_SWAPS_A_CARD * count(unseen(deal))):
            draws = derive(derive(key, row), swap)
            one = below(draws, 0, 3)
            other = (one + 1) % 3
            if not hands[one + 1] or not hands[other + 1]:
                continue
            given = random_card(draws, 1, hands[one + 1])
            taken = random_card(draws, 2, hands[other + 1])
            before = weights[one, given] * weights[other, taken]
            after = weights[one, taken] * weights[other, given]
            is_possible = possible[one] >> taken & possible[other] >> given & 1
            if is_possible and (below(draws, 3, _FINENESS) + 0.5) * before < _FINENESS * after:
                hands[one + 1] ^= 1 << given | 1 << taken
                hands[other + 1] ^= 1 << given | 1 << taken
