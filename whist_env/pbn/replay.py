"""Recorded cards, played through the engine."""

from collections.abc import Sequence

import numpy as np

from whist_env.cards import NO_CARD, Card
from whist_env.deals import Deal
from whist_env.engine.dealing import begin_play
from whist_env.engine.jit import kernel
from whist_env.engine.play import play_card
from whist_env.engine.record import TABLE, Ints, Records, Table
from whist_env.engine.step import is_legal


def replay(deal: Deal, cards: Sequence[Card], *, by_seat: bool = False) -> tuple[Table, Card]:
    """Play up to 52 cards of a whole deal. Returns the table, and the first illegal card or `NO_CARD`.

    With `by_seat`, each trick's cards are in the order N, E, S, W, and play stops at a `NO_CARD`.
    """
    tables = np.zeros(1, TABLE)
    padded = np.array([*cards, *[NO_CARD] * (52 - len(cards))], np.int64)
    illegal = _replay(
        tables, np.array((*(deal.hands or ()), deal.dealer, deal.trump), np.int64), padded, by_seat
    )
    return tables[0], illegal


@kernel
def _replay(tables: Records, start: Ints, cards: Ints, by_seat: bool) -> Card:
    table = tables[0]
    for seat in range(4):
        table.hands[seat] = start[seat]
    begin_play(table, start[4], start[5], NO_CARD)
    for ply in range(52):
        card = cards[ply // 4 * 4 + table.turn if by_seat else ply]
        if card == NO_CARD or not is_legal(table, card):
            return int(card)
        play_card(table, card)
    return NO_CARD
