"""The classical conventions, and how often a side keeps them in a match's boards."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whist_env.cards import NUM_RANKS, RANKS, Bitboard, Card
from whist_env.evaluation.intervals import share_of
from whist_env.evaluation.scorecard.model import Habit
from whist_env.pbn import Board


class Convention(NamedTuple):
    """`choice` is what the table counts, and `classical` the share of it under the rule."""

    play: str
    choice: str
    holding: str = ""  # for an opening lead: the plain suit led, from the top, as a regular expression
    classical: float = 1.0


# The first holding that fits applies.
CONVENTIONS = {
    "ace_king": Convention("leads the king from AK", "K", "AK.+"),
    "king_queen": Convention("leads the king from KQ", "K", "KQ.+"),
    "queen_jack_ten": Convention("leads the queen from QJT", "Q", "QJT.*"),
    "king_jack_ten": Convention("leads the ten from KJT", "T", "KJT.*"),
    "jack_ten_nine": Convention("leads the jack from JT9", "J", "JT9.*"),
    "long_ace": Convention("leads the ace from five", "A", "A.{4,}"),
    "fourth_best": Convention("leads fourth-best", "4th", ".{4,}"),
    "doubleton": Convention("leads the top of xx", "top", r"\d\d"),
    "five_trumps": Convention("leads trumps from five", "trump"),
    "high_low_two": Convention("plays high-low from xx", "high-low"),
    "high_low_three": Convention("plays high-low from xxx", "high-low", classical=0.0),
}
_PLACES = ("top", "2nd", "3rd", "4th", *["lower"] * 9)
_HIGH_LOW = {2: "high_low_two", 3: "high_low_three"}


def habits_in(boards: Sequence[Board]) -> list[Habit]:
    """Side A's habits. `boards` are a match's, in pairs: A sits North-South, then East-West."""
    choices: dict[str, dict[int, list[str]]] = {name: defaultdict(list) for name in CONVENTIONS}
    for number, board in enumerate(boards):
        pair, side = divmod(number, 2)
        for name, choice in (*_opening_lead(board, side), *_high_lows(board, side)):
            choices[name][pair].append(choice)
    return [_habit(name, list(by_pair.values())) for name, by_pair in choices.items()]


def _habit(name: str, by_pair: list[list[str]]) -> Habit:
    rule, counts = CONVENTIONS[name], Counter(choice for pair in by_pair for choice in pair)
    return Habit(
        **share_of([pair.count(rule.choice) for pair in by_pair], [len(pair) for pair in by_pair]),
        name=name,
        play=rule.play,
        classical=rule.classical,
        leads={card: times / counts.total() for card, times in counts.most_common() if rule.holding},
    )


def _opening_lead(board: Board, side: int) -> Iterator[tuple[str, str]]:
    deal, card = board.deal, board.plays[0]
    assert deal.hands is not None and deal.dealer is not None and deal.trump is not None
    if (leader := (deal.dealer + 1) % 4) % 2 != side:
        return
    hand, is_trump = deal.hands[leader], card // NUM_RANKS == deal.trump
    if len(_suit_in(hand, deal.trump)) >= 5:
        yield "five_trumps", "trump" if is_trump else "plain"
    holding, rank = "".join(map(_rank, _suit_in(hand, card // NUM_RANKS))), _rank(card)
    for name, rule in CONVENTIONS.items():
        if not is_trump and re.fullmatch(rule.holding, holding):
            by_rank = rank if rank.isalpha() else "small"
            yield name, _PLACES[holding.index(rank)] if rule.choice in _PLACES else by_rank
            return


def _high_lows(board: Board, side: int) -> Iterator[tuple[str, str]]:
    """Each short plain suit of small cards in which a hand first follows under a card that it cannot beat."""
    assert board.deal.hands is not None
    for hand in board.deal.hands[side::2]:
        for suit in {0, 1, 2, 3} - {board.deal.trump}:
            cards = _suit_in(hand, suit)
            if len(cards) not in _HIGH_LOW or not _rank(cards[0]).isdigit():
                continue
            first, second, *_ = sorted(map(board.plays.index, cards))
            trick = board.plays[first - first % 4 : first]
            followed = [card for card in trick if card // NUM_RANKS == suit]
            if followed and followed[0] == trick[0] and max(followed) > cards[0]:
                yield (
                    _HIGH_LOW[len(cards)],
                    "high-low" if board.plays[first] > board.plays[second] else "low-high",
                )


def _suit_in(hand: Bitboard, suit: int) -> list[Card]:
    """From the top."""
    return [card for card in reversed(range(NUM_RANKS * suit, NUM_RANKS * (suit + 1))) if hand >> card & 1]


def _rank(card: Card) -> str:
    return RANKS[card % NUM_RANKS]
