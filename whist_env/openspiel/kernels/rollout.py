"""Random play to the end of an episode."""

from whist_env.engine.bits import Key, random_card
from whist_env.engine.game import cards_left, legal_cards, step
from whist_env.engine.jit import kernel
from whist_env.engine.record import Ints, Records


@kernel
def roll_out(tables: Records, rotation: Ints, key: Key) -> int:
    """Finish TABLE[1] with uniform legal cards. Returns what they earn North-South."""
    table, earned = tables[0], 0
    while cards_left(table):
        earned += step(table, random_card(key, table.ply, legal_cards(table)), rotation)
    return earned
