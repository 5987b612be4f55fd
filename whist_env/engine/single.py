"""Kernels for a batch of one table. They do a whole AEC call each, since a call from Python is the cost."""

from whist_env.cards import Card, Seat
from whist_env.engine.jit import kernel
from whist_env.engine.observe import write_mask, write_observation
from whist_env.engine.record import Floats, Ints, Masks, Records
from whist_env.engine.step import is_legal, step

REFUSED, PLAYING, FINISHED = range(3)


@kernel
def observe_one(tables: Records, seat: Seat, observation: Floats, mask: Masks) -> None:
    write_observation(tables[0], seat, observation)
    write_mask(tables[0], seat, mask)


@kernel
def step_one(tables: Records, card: Card, rotation: Ints, allow_illegal: bool) -> tuple[int, Seat, float]:
    """Returns a status, the seat now on play, and North-South's reward."""
    table = tables[0]
    if not (allow_illegal or is_legal(table, card)):
        return REFUSED, table.turn, 0.0
    reward = step(table, card, rotation)
    return FINISHED if table.ply == 52 else PLAYING, table.turn, float(reward)
