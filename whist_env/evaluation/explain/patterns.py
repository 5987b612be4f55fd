"""The kinds of decision, and a card player's words for how two choices of card differ."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from whist_env.agents.equals import drawn_equals
from whist_env.cards import NUM_RANKS, SUIT_BITS
from whist_env.engine.record import Flags, Ints, Records

KINDS = {
    "opening_lead": "opening lead",
    "later_lead": "later leads",
    "second_hand": "second hand",
    "third_hand": "third hand",
    "fourth_hand": "fourth hand",
    "cannot_follow": "cannot follow suit",
}


class _Choice:
    """One legal card in each of n positions. Every attribute has length n."""

    def __init__(self, views: Records, cards: Ints) -> None:
        self.card, self.suit, hand = cards, cards // NUM_RANKS, views["hands"][:, 0]
        self.place = views["ply"] % 4  # in the trick
        self.leads = self.place == 0
        self.follows = ~self.leads & (self.suit == views["led"])
        self.is_trump = self.suit == views["trump"]
        self.heads_trick = (self.suit == views["best"] // NUM_RANKS) & (cards > views["best"])
        suit_cards = SUIT_BITS << NUM_RANKS * self.suit
        self.length = np.bitwise_count(hand & suit_cards)
        self.is_winner = suit_cards & -(1 << cards) & ~(hand | views["played"].sum(axis=1)) == 0
        self.lowest_equal = drawn_equals(views, cards, np.zeros(len(cards)))


_Test: TypeAlias = Callable[[_Choice, _Choice], Flags]


def _both_ways(sentence: str, one: str, other: str, test: _Test) -> dict[str, _Test]:
    """A pattern and its reverse. `test` holds when its first choice is `one` and its second is `other`."""
    return {sentence.format(one, other): test, sentence.format(other, one): lambda a, b: test(b, a)}


def _following(place: int, hand: str) -> dict[str, _Test]:
    def here(a: _Choice) -> Flags:
        return np.asarray(a.follows & (a.place == place))

    return {
        **_both_ways(
            f"in {hand} hand, {{}} where the reference {{}}",
            "heads the trick",
            "plays low",
            lambda a, b: here(a) & a.heads_trick & ~b.heads_trick,
        ),
        **_both_ways(
            f"in {hand} hand, heads the trick with a {{}} card than the reference",
            "higher",
            "lower",
            lambda a, b: here(a) & b.heads_trick & (a.card > b.card),
        ),
        **_both_ways(
            f"in {hand} hand, follows with a {{}} losing card than the reference",
            "higher",
            "lower",
            lambda a, b: here(a) & (a.card > b.card),
        ),
    }


# What the agent does. The first that fits describes a pair of different cards.
PATTERNS: dict[str, _Test] = {
    "picks another of equal cards, as a signal does": lambda a, b: a.lowest_equal == b.lowest_equal,
    **_both_ways(
        "leads {} where the reference leads {}",
        "trumps",
        "a plain suit",
        lambda a, b: a.leads & a.is_trump & ~b.is_trump,
    ),
    **_both_ways(
        "leads a {} trump than the reference",
        "higher",
        "lower",
        lambda a, b: a.leads & a.is_trump & (a.card > b.card),
    ),
    **_both_ways(
        "leads the same plain suit as the reference, but a {} card",
        "higher",
        "lower",
        lambda a, b: a.leads & (a.suit == b.suit) & (a.card > b.card),
    ),
    **_both_ways(
        "leads {} where the reference leads {} in another plain suit",
        "a winner",
        "a lower card",
        lambda a, b: a.leads & a.is_winner & ~b.is_winner,
    ),
    **_both_ways(
        "leads from a {} plain suit than the reference",
        "longer",
        "shorter",
        lambda a, b: a.leads & (a.length > b.length),
    ),
    "leads another plain suit of the same length": lambda a, _: a.leads,
    **_following(1, "second"),
    **_following(2, "third"),
    **_following(3, "fourth"),
    **_both_ways("{} where the reference {}", "ruffs", "discards", lambda a, b: a.is_trump & ~b.is_trump),
    **_both_ways(
        "ruffs {} than the reference", "higher", "lower", lambda a, b: a.is_trump & (a.card > b.card)
    ),
    **_both_ways(
        "discards from the same suit as the reference, but a {} card",
        "higher",
        "lower",
        lambda a, b: (a.suit == b.suit) & (a.card > b.card),
    ),
    **_both_ways(
        "discards from a {} suit than the reference", "longer", "shorter", lambda a, b: a.length > b.length
    ),
    "discards from another suit of the same length": lambda a, b: a.length == b.length,
}


def classify(views: Records, cards: Ints, reference_cards: Ints) -> tuple[Ints, Ints]:
    """Each decision's place in `KINDS` and in `PATTERNS`, int[n] both. The same card is pattern -1."""
    ours, theirs = _Choice(views, cards), _Choice(views, reference_cards)
    kinds = np.select([views["ply"] == 0, ours.leads, ours.follows], [0, 1, ours.place + 1], len(KINDS) - 1)
    patterns = np.argmax([test(ours, theirs) for test in PATTERNS.values()], axis=0)
    return kinds, np.where(cards == reference_cards, -1, patterns)
