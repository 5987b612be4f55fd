"""Where a record's cards lead."""

from collections.abc import Sequence
from dataclasses import replace

from whist_env.cards import Card
from whist_env.deals import Deal
from whist_env.engine import tables as engine
from whist_env.engine.record import Table


def replay(deal: Deal, cards: Sequence[Card], *, by_seat: bool = False) -> tuple[Table, Card]:
    """The last table of the engine's `replay`, and the first illegal card or `NO_CARD`."""
    unscored = replace(deal, score=(0, 0)) if any(deal.score) else deal  # a file's score may fit no game
    history, illegal = engine.replay(unscored, cards, by_seat=by_seat)
    return history[-1], illegal
