"""The track `conventions`: an agent's habits, what its signals are worth, and its agreement with records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from whist_env.agents.equals import drawn_equals
from whist_env.agents.player import Player
from whist_env.cards import NUM_RANKS, RANKS, Bitboard, Card
from whist_env.engine.batch import legal_masks
from whist_env.engine.record import Ints, Records
from whist_env.evaluation.analysis import choices
from whist_env.evaluation.duplicate import Match, Outcome, play_chunk
from whist_env.evaluation.intervals import DIFFERENCE_BOUNDS, ONE_TRICK, mean_of, share_of
from whist_env.evaluation.match_result import MatchResult, paired_edges
from whist_env.evaluation.scorecard.deal_set import Matches
from whist_env.evaluation.scorecard.model import Agreement, Conventions, Entry, Habit, Share, Signals
from whist_env.pbn import Board

CONVENTION_DEALS = 20_000
KINDS = ("opening leads", "later leads", "following suit", "ruffs and discards")
_CHOICE = np.dtype([("kind", np.int8), ("same", np.bool_), ("equal", np.bool_), ("legal", np.int8)])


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


def measure_conventions(
    entries: dict[Player, Entry], matches: Matches, notes: list[str], boards: Sequence[Board]
) -> None:
    """Fill in each entry's `conventions`."""
    recorded = [board for board in boards if board.plays]
    for player, entry in entries.items():
        length = matches.length(player, fast=CONVENTION_DEALS)
        plain = matches.play((player, player), matches.anchor, length, keep_boards=True)
        found = Conventions(deals=plain.deals, habits=habits_in(plain.boards()))
        entry.conventions = found
        if recorded:
            with matches.runner.seated(player) as seated:
                tasks = [partial(_free_choices, seated, board) for board in recorded]
                compared = matches.runner.map(f"{player.label} on the records", tasks, portable=False)
            found.agreement = _agreement(compared)
            found.boards = len(compared)
        if player.sees_hidden_cards:
            notes.append(f"{player.label} has no use for signals, so their worth is left out.")
        else:
            muted = matches.play((player, player), matches.anchor, length, task=_play_without_signals)
            found.signals = _signals(plain, muted)


def _play_without_signals(chunk: Match) -> Outcome:
    """Each of side A's cards is exchanged at random for one of its equals."""
    tables = chunk.start()
    rng = chunk.replacement_rng()

    def exchange(cards: Ints) -> None:
        rows = np.flatnonzero(tables.turn % 2 == chunk.sides_of_a())
        cards[rows] = drawn_equals(tables.views(rows=rows), cards[rows], rng.random(len(rows)))

    return play_chunk(chunk, tables, exchange)


def _signals(plain: MatchResult, muted: MatchResult) -> Signals:
    with_signals, without = paired_edges([plain, muted])
    return Signals(
        **plain.figures["edge"].named("edge"),
        **muted.figures["edge"].named("edge_at_random"),
        **mean_of(with_signals - without, ONE_TRICK, DIFFERENCE_BOUNDS).named("worth"),
    )


def _agreement(boards: list[Records]) -> list[Agreement]:
    """In all, then by kind. The boards are the samples, since one deal's cards hang together."""
    groups = {"all": boards}
    for kind, name in enumerate(KINDS):
        groups[name] = [board[board["kind"] == kind] for board in boards]
    agreements = []
    for name, group in groups.items():
        sizes = [len(board) for board in group]
        if any(sizes):
            agreement = Agreement(
                cards=name,
                same=Share(**share_of([board["same"].sum() for board in group], sizes)),
                same_or_equal=Share(**share_of([board["equal"].sum() for board in group], sizes)),
                chance=np.mean(1 / np.concatenate(group)["legal"]),
            )
            agreements.append(agreement)
    return agreements


def _free_choices(player: Player, board: Board) -> Records:
    """_CHOICE[n], for the board's cards that were not forced."""
    tables = board.positions()
    views = tables.views(rows=np.arange(len(board.plays)))
    recorded = np.array(board.plays)
    chosen = choices(tables, player)
    lowest = np.zeros(len(views))
    found = np.zeros(len(views), _CHOICE)
    is_lead, follows = views["ply"] % 4 == 0, recorded // NUM_RANKS == views["led"]
    found["kind"] = np.select([views["ply"] == 0, is_lead, follows], [0, 1, 2], 3)
    found["same"] = chosen == recorded
    found["equal"] = drawn_equals(views, chosen, lowest) == drawn_equals(views, recorded, lowest)
    found["legal"] = legal_masks(views).sum(axis=1)
    return np.asarray(found[found["legal"] > 1])


def habits_in(boards: Sequence[Board]) -> list[Habit]:
    """Side A's habits. `boards` are a match's, in pairs: A sits North-South, then East-West."""
    choices: dict[str, dict[int, list[str]]] = {name: defaultdict(list) for name in CONVENTIONS}
    for number, board in enumerate(boards):
        pair, side = divmod(number, 2)
        for name, choice in (*_opening_lead(board, side), *_high_lows(board, side)):
            choices[name][pair].append(choice)
    return [_habit(name, list(by_pair.values())) for name, by_pair in choices.items()]


def _habit(name: str, by_pair: list[list[str]]) -> Habit:
    rule = CONVENTIONS[name]
    counts = Counter(choice for pair in by_pair for choice in pair)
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
    leader = (deal.dealer + 1) % 4
    if leader % 2 != side:
        return
    hand, is_trump = deal.hands[leader], card // NUM_RANKS == deal.trump
    if len(_suit_in(hand, deal.trump)) >= 5:
        yield "five_trumps", "trump" if is_trump else "plain"
    holding = "".join(map(_rank, _suit_in(hand, card // NUM_RANKS)))
    rank = _rank(card)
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
                order = "high-low" if board.plays[first] > board.plays[second] else "low-high"
                yield _HIGH_LOW[len(cards)], order


def _suit_in(hand: Bitboard, suit: int) -> list[Card]:
    """From the top."""
    return [card for card in reversed(range(NUM_RANKS * suit, NUM_RANKS * (suit + 1))) if hand >> card & 1]


def _rank(card: Card) -> str:
    return RANKS[card % NUM_RANKS]
