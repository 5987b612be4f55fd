"""Positions that are safe to solve. DDS can crash the process on any other."""

from whist_env.cards import DECK, NO_TRUMP, NUM_CARDS, NUM_RANKS, Card, bitboard
from whist_env.engine.bits import highest, lowest, suit_cards
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Table
from whist_env.errors import InvalidDealError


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
