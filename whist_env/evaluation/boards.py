"""Between a match and PBN boards."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from whist_env.cards import NO_CARD
from whist_env.deals import Deal
from whist_env.engine.record import Records
from whist_env.evaluation.sides import Side
from whist_env.pbn import Board
from whist_env.rules import Rules


def boards_of(played: Records, a: Side, b: Side, rules: Rules) -> list[Board]:
    """A board for each of PLAYED[n], in order. The two playings of a deal share a number."""
    names = [[side[partner].label for partner in (0, 1) for side in sides] for sides in ((a, b), (b, a))]
    numbers = 1 + np.unique(played[["pair", "round"]], return_inverse=True)[1]
    return [
        Board(
            _deal(one),
            one["plays"].tolist(),
            rules=rules,
            games=tuple(one["games"].tolist()) if rules.episode == "rubber" else None,
            number=int(number),
            players=names[int(one["swapped"])],
        )
        for one, number in zip(played, numbers, strict=True)
    ]


def distinct_boards(boards: Iterable[Board], keep_trump: bool = True) -> dict[Deal, Board]:
    """Each deal once, at the score where it first occurs, and the board where it does.

    A match's record holds a deal for each table, and a repeat would pass for fresh evidence.
    Without `keep_trump`, the rules are left to name the trump.
    """
    firsts: dict[Deal, tuple[Deal, Board]] = {}
    for board in boards:
        deal = board.deal if keep_trump else replace(board.deal, trump=None, turn_up=None)
        firsts.setdefault(replace(deal, score=(0, 0), turn_up=None), (deal, board))
    return dict(firsts.values())


def _deal(played: Records) -> Deal:
    return Deal(
        hands=tuple(played["hands"].tolist()),
        dealer=int(played["dealer"]),
        trump=int(played["trump"]),
        turn_up=None if played["turn_up"] == NO_CARD else int(played["turn_up"]),
        score=tuple(played["score"].tolist()),
    )
