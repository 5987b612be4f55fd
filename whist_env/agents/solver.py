"""Play with all hands open, solved by DDS through endplay's bindings. It needs the `solver` extra.

DDS can crash the process on a position that is not sound, so each is checked first. It numbers the suits
S, H, D, C and no-trump, and the ranks 2 to 14. Both of its calls run on the caller's thread.
"""

import importlib.util
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array
from whist_env._support.extras import require
from whist_env.agents.base import Pace
from whist_env.cards import DECK, NO_TRUMP, NUM_CARDS, NUM_RANKS, SUIT_BITS, Card, bitboard
from whist_env.deals import Deal
from whist_env.engine.bits import highest, lowest, lowest_rank, suit_cards
from whist_env.engine.game import legal_cards
from whist_env.engine.observation import decode_states
from whist_env.engine.record import Ints, Table
from whist_env.engine.tables import positions
from whist_env.errors import AgentError, InvalidDealError

_MOST_TRICKS, _ALWAYS_SEARCH, _THREAD = -1, 1, 0
_BEST_CARDS, _ALL_CARDS = 2, 3
_LAST_CHOICE = 48  # the last trick is forced

_LOCK = threading.Lock()  # DDS keeps its search in global memory
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def solver_available() -> bool:
    """Whether the `solver` extra is installed."""
    return importlib.util.find_spec("endplay") is not None


def open_hand_values(table: Table, *, best_only: bool = False) -> Ints:
    """The tricks still to come for the side on play after each card, int[52], this trick included.

    `table` is a record with all four hands. Cards that cannot be played get -1. So do the legal cards
    that are not among the best under `best_only`, which is faster.
    """
    check_position(table)
    return _solve(table, best_only)


def best_card(values: Ints) -> Card:
    """The card of highest value, int[52]. Ties go to the lowest rank, then the lowest suit."""
    return lowest_rank(bitboard(np.flatnonzero(values == values.max())))


def open_hand_totals(deal: Deal, plays: Sequence[Card]) -> list[int]:
    """The tricks that the dealer's side ends with under best play: before the lead, then after each card."""
    tables = positions(deal, plays).records
    check_position(tables[0])
    totals = _trace(tables[0], tables[-1]["plays"][: len(plays)].tolist())
    return totals + totals[-1:] * (len(tables) - len(totals))


def card_costs(deal: Deal, plays: Sequence[Card]) -> list[int]:
    """The tricks that each played card cost its side, with all hands open."""
    return [abs(change) for change in np.diff(open_hand_totals(deal, plays)).tolist()]


def check_full_pack(ranks: int) -> None:
    """Raise for a small pack."""
    if ranks != NUM_RANKS:
        raise InvalidDealError(f"the solver, and so pimc and oracle, need the full pack, not ranks={ranks}")


def check_position(table: Table) -> None:
    """Raise unless the record is an unfinished deal with all four hands."""
    check_full_pack(table["ranks"])
    if fault := _fault(table):
        raise InvalidDealError(f"this position cannot be solved: {fault}")


def _fault(table: Table) -> str | None:
    ply, turn = int(table["ply"]), int(table["turn"])
    if not 0 <= ply < NUM_CARDS:
        return "the deal is over"
    if not (0 <= table["trump"] <= NO_TRUMP and 0 <= turn < 4):
        return "it has no trump or no seat on play"
    trick, hands = table["plays"][ply - ply % 4 : ply].tolist(), table["hands"].tolist()
    if not all(0 <= card < NUM_CARDS for card in trick) or any(hand & ~DECK for hand in hands):
        return "it holds something that is not a card"
    for back, card in enumerate(reversed(trick), 1):
        seat = (turn - back) % 4
        if card // NUM_RANKS != trick[0] // NUM_RANKS and hands[seat] & suit_cards(trick[0] // NUM_RANKS):
            return "the trick holds a revoke"
        if hands[seat] >> card & 1:
            return "a card is in two places"
        hands[seat] |= 1 << card
    if any(hand.bit_count() != NUM_RANKS - ply // 4 for hand in hands):
        return "a hand is hidden or has the wrong number of cards"
    if (hands[0] | hands[1] | hands[2] | hands[3]).bit_count() != 4 * (NUM_RANKS - ply // 4):
        return "a card is in two places"
    return None


def forced_card(table: Table) -> Card | None:
    """The lowest legal card, if all of them are equals in one suit. It reads only the hand on play."""
    legal, ply = legal_cards(table), int(table["ply"])
    if not legal:
        return None
    first, last = lowest(legal), highest(legal)
    gone = bitboard(table["plays"][: ply - ply % 4].tolist())
    between = (1 << last) - (1 << first)
    return first if first // NUM_RANKS == last // NUM_RANKS and not between & ~legal & ~gone else None


def solver_library() -> Any:
    """The bindings, or an error that says how to install them."""
    return require("endplay", "solver")._dds


def _solve(table: Table, best_only: bool) -> Ints:
    """The tricks to come after each card, int[52], or -1."""
    dds = solver_library()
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


def _trace(start: Table, plays: Sequence[Card]) -> list[int]:
    """The total for the side that does not lead: at the start, then after each card up to the 48th."""
    dds = solver_library()
    play, solved = dds.playTraceBin(), dds.solvedPlay()
    play.number = min(len(plays), _LAST_CHOICE)
    for ply, card in enumerate(plays):
        play.suit[ply], play.rank[ply] = _suit_and_rank(card)
    with _LOCK:
        dds.AnalysePlayBin(_deal(start), play, solved, _THREAD)
    return list(solved.tricks[: play.number + 1])


def _deal(table: Table) -> Any:
    deal, ply, trump = solver_library().deal(), int(table["ply"]), int(table["trump"])
    deal.trump = trump if trump == NO_TRUMP else 3 - trump
    deal.first = (int(table["turn"]) - ply) % 4
    for place, card in enumerate(table["plays"][ply - ply % 4 : ply].tolist()):
        deal.currentTrickSuit[place], deal.currentTrickRank[place] = _suit_and_rank(card)
    for seat, hand in enumerate(table["hands"].tolist()):
        deal.remainCards[seat][:] = [(hand >> NUM_RANKS * suit & SUIT_BITS) << 2 for suit in (3, 2, 1, 0)]
    return deal


def _suit_and_rank(card: Card) -> tuple[int, int]:
    return 3 - card // NUM_RANKS, card % NUM_RANKS + 2


class OracleAgent:
    """Plays the best card with all hands open, the lowest of several. It is not a fair player."""

    pace = Pace.SLOW
    sees_hidden_cards = True
    needs_full_pack = True

    def __init__(self) -> None:
        solver_library()

    def act(self, observation: Mapping[str, Any]) -> NoReturn:
        """Always raises, since an observation holds no hidden card."""
        raise AgentError(
            "oracle sees hidden cards, so only evaluation can seat it (whist eval, benchmark and analyse). "
            "pimc:20 uses the same solver fairly."
        )

    def act_open(self, states: ArrayLike) -> Any:
        """A card for one `state()`, float32[STATE_SIZE], or an array of cards, int[n], for a batch."""
        cards = np.array([_oracle_card(table) for table in decode_states(states)], np.int64)
        return int(cards[0]) if as_array(states).ndim == 1 else cards


def _oracle_card(table: Table) -> Card:
    check_full_pack(table["ranks"])
    forced = forced_card(table)
    return best_card(open_hand_values(table, best_only=True)) if forced is None else forced
