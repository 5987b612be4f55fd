"""Who sits where, and whose turn it is."""

import numpy as np

from whist_env.engine.chance import derive
from whist_env.engine.dealing import deal_key
from whist_env.engine.jit import kernel
from whist_env.engine.play import cards_left
from whist_env.engine.record import Ints, Records

LEARNER = -1  # in place of an agent's number
_FIRST_LOT = 256  # clear of the engine's own draws from a deal's key


@kernel
def draw_lots(tables: Records, rows: Ints, lots: Ints) -> None:
    """Fill these rows of `lots`, int[n, k], with large random numbers that depend on the deal's key alone."""
    for row in rows:
        for lot in range(lots.shape[1]):
            lots[row, lot] = derive(deal_key(tables[row]), _FIRST_LOT + lot) >> np.uint64(1)


@kernel
def busiest_agent(tables: Records, players: Ints, agents: int) -> tuple[int, Ints]:
    """The agent on play at the most tables, and their rows. `players`, int[n, 4], has each seat's agent."""
    on_play, counts = np.full(len(tables), LEARNER), np.zeros(agents, np.int64)
    for row in range(len(tables)):
        agent = players[row, tables[row].turn]
        if agent != LEARNER and cards_left(tables[row]):
            on_play[row] = agent
            counts[agent] += 1
    busiest = int(counts.argmax())
    return busiest, np.flatnonzero(on_play == busiest)
