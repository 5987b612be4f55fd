"""The calls into DDS, through endplay's bindings. Every position here is already checked.

DDS numbers suits S, H, D, C, no-trump and ranks 2 to 14. Both calls run on the caller's thread.
"""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from whist_env._support.extras import require
from whist_env.cards import NO_TRUMP, NUM_CARDS, NUM_RANKS, Card
from whist_env.engine.bits import SUIT_BITS
from whist_env.engine.record import Ints, Table

_MOST_TRICKS, _ALWAYS_SEARCH, _THREAD = -1, 1, 0
_BEST_CARDS, _ALL_CARDS = 2, 3
_LAST_CHOICE = 48  # the last trick is forced

_LOCK = threading.Lock()  # DDS keeps its search in global memory
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def library() -> Any:
    """The bindings, or an error that says how to install them."""
    return require("endplay", "solver")._dds


def solve(table: Table, best_only: bool) -> Ints:
    """The tricks to come after each card, int[52], or -1."""
    dds = library()
    future, solutions = dds.futureTricks(), _BEST_CARDS if best_only else _ALL_CARDS
    with _LOCK:
        dds.SolveBoard(_deal(table), _MOST_TRICKS, solutions, _ALWAYS_SEARCH, future, _THREAD)
    values = np.full(NUM_CARDS, -1)
    for index in range(future.cards):
        ranks, two = (
            (future.equals[index] | 1 << future.rank[index]) >> 2,
            NUM_RANKS * (3 - future.suit[index]),
        )
        values[[two + rank for rank in range(NUM_RANKS) if ranks >> rank & 1]] = future.score[index]
    return values


def trace(start: Table, plays: Sequence[Card]) -> list[int]:
    """The total for the side that does not lead: at the start, then after each card up to the 48th."""
    dds = library()
    play, solved = dds.playTraceBin(), dds.solvedPlay()
    play.number = min(len(plays), _LAST_CHOICE)
    for ply, card in enumerate(plays):
        play.suit[ply], play.rank[ply] = _suit_and_rank(card)
    with _LOCK:
        dds.AnalysePlayBin(_deal(start), play, solved, _THREAD)
    return list(solved.tricks[: play.number + 1])


def _deal(table: Table) -> Any:
    deal, ply, trump = library().deal(), int(table["ply"]), int(table["trump"])
    deal.trump = trump if trump == NO_TRUMP else 3 - trump
    deal.first = (int(table["turn"]) - ply) % 4
    for place, card in enumerate(table["plays"][ply - ply % 4 : ply].tolist()):
        deal.currentTrickSuit[place], deal.currentTrickRank[place] = _suit_and_rank(card)
    for seat, hand in enumerate(table["hands"].tolist()):
        deal.remainCards[seat][:] = [(hand >> NUM_RANKS * suit & SUIT_BITS) << 2 for suit in (3, 2, 1, 0)]
    return deal


def _suit_and_rank(card: Card) -> tuple[int, int]:
    return 3 - card // NUM_RANKS, card % NUM_RANKS + 2
