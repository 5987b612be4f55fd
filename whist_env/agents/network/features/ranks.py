"""Ranks counted among the cards still in play, where a master card looks like an ace."""

from whist_env.cards import DECK, Bitboard, Card
from whist_env.engine.bits import SUIT_BITS, count, lowest
from whist_env.engine.jit import kernel
from whist_env.engine.record import Floats, Table


@kernel
def trick_cards(table: Table) -> Bitboard:
    """The cards of the unfinished trick."""
    cards = 0
    for ply in range(table.ply & ~3, table.ply):
        cards |= 1 << table.plays[ply]
    return cards


@kernel
def live_cards(table: Table) -> Bitboard:
    """The cards that are held or lie in the unfinished trick."""
    played: Bitboard = table.played[0] | table.played[1] | table.played[2] | table.played[3]
    return DECK & ~played | trick_cards(table)


@kernel
def in_suit(cards: Bitboard, suit: int) -> Bitboard:
    """A set's ranks in one suit, as thirteen bits."""
    return cards >> 13 * suit & SUIT_BITS


@kernel
def live_rank(card: Card, live: Bitboard) -> int:
    """How many live cards of its suit are higher."""
    return count(in_suit(live, card // 13) >> card % 13 + 1)


@kernel
def mark_ranks(cards: Bitboard, out: Floats, start: int) -> None:
    """Set `out[suit, start + rank]` for each card."""
    while cards:
        card = lowest(cards)
        out[card // 13, start + card % 13] = 1
        cards &= cards - 1


@kernel
def mark_live_ranks(cards: Bitboard, live: Bitboard, out: Floats, start: int) -> None:
    """Set `out[suit, start + live rank]` for each card."""
    while cards:
        card = lowest(cards)
        out[card // 13, start + live_rank(card, live)] = 1
        cards &= cards - 1
