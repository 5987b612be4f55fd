"""What needs a table's values on the host: its deal and plays, its picture, and the error for a card."""

import numpy as np

from whist_env.arrays.game import Table
from whist_env.cards import NO_CARD, NUM_CARDS, SEATS, TRUMPS, Bitboard, Card, bitboard, card_name, hand_text
from whist_env.deals import Deal
from whist_env.engine.inputs import why_illegal
from whist_env.errors import IllegalCardError, InvalidCardError


def deal_of(table: Table) -> Deal:
    """How the deal began, for one table of NumPy arrays."""
    ours, theirs = (table.score - table.points * table.order.all()).tolist()  # if no card is held
    return Deal(
        hands=tuple(bitboard(np.flatnonzero(table.holders == seat)) for seat in range(4)),
        dealer=int(table.dealer),
        trump=int(table.trump),
        turn_up=None if table.turn_up == NO_CARD else int(table.turn_up),
        score=(ours, theirs),
    )


def plays_of(table: Table) -> tuple[Card, ...]:
    """The deal's cards in the order played, for one table of NumPy arrays."""
    return tuple(np.argsort(table.order)[NUM_CARDS - int(table.ply) :].tolist())


def _hands_of(table: Table) -> list[Bitboard]:
    """The cards that each seat still holds, for one table of NumPy arrays."""
    return [bitboard(np.flatnonzero((table.holders == seat) & (table.order == 0))) for seat in range(4)]


def card_error(table: Table, card: int, where: str) -> Exception:
    """The engine's error for a card that one table of NumPy arrays cannot take. `where` begins its text."""
    if not 0 <= card < NUM_CARDS:
        return InvalidCardError(f"{where}a card is an integer from 0 to 51, not {card}")
    position = {"hands": _hands_of(table), "turn": int(table.turn), "led": int(table.led)}
    return IllegalCardError(where + why_illegal(position, card))


def picture(tables: list[Table], dark: bool, scale: float) -> str:
    """Tables of NumPy arrays as SVG text: the open hands in PBN's notation, and the unfinished trick."""
    lines = []
    for table in tables:
        trick = plays_of(table)[int(table.ply) & ~3 :]
        lines += [
            f"Trump {TRUMPS[table.trump]}, tricks {table.tricks[0]}-{table.tricks[1]}",
            *(f"{seat}: {hand_text(hand)}" for seat, hand in zip(SEATS, _hands_of(table), strict=True)),
            f"{SEATS[table.turn]} on play: {' '.join(map(card_name, trick))}",
            "",
        ]
    paper, ink = ("black", "white") if dark else ("white", "black")
    width, height = 240, 20 * len(lines)
    text = "".join(f'<text x="10" y="{20 * row}">{line}</text>' for row, line in enumerate(lines, 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{scale * width}" height="{scale * height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="14" fill="{ink}">'
        f'<rect width="100%" height="100%" fill="{paper}"/>{text}</svg>'
    )
