"""Compiled steps of the Numba engine's rollout, which would otherwise take dozens of small NumPy calls."""

import numpy as np

from whist_env.arrays.features import ILLEGAL_LOGIT
from whist_env.cards import NUM_CARDS
from whist_env.engine.bits import count, lowest
from whist_env.engine.game import legal_cards
from whist_env.engine.jit import kernel
from whist_env.engine.record import Flags, Floats, Ints, Records


@kernel
def turns(tables: Records, seats: Ints) -> tuple[Ints, Flags, Ints]:
    """For each table: the player on play, whether it has more than one legal card, and the lowest of them."""
    size = len(tables)
    on_play, has_choice, cards = np.empty(size, np.int64), np.empty(size, np.bool_), np.empty(size, np.int64)
    for row in range(size):
        legal = legal_cards(tables[row])
        on_play[row] = seats[row, tables[row].turn]
        has_choice[row] = count(legal) > 1
        cards[row] = lowest(legal)
    return on_play, has_choice, cards


@kernel
def sample_cards(
    tables: Records, rows: Ints, logits: Floats, draws: Floats, positions: Records, log_probabilities: Floats
) -> Ints:
    """Sample a legal card at each of `rows`, from its logits, [n, 52], and its table's draw in [0, 1).

    Each position, and the log-probabilities, are stored in the last two arguments, by table and by ply.
    """
    cards, legal = np.empty(len(rows), np.int64), np.empty(NUM_CARDS, np.int64)
    for index in range(len(rows)):
        row = rows[index]
        left, options, top = legal_cards(tables[row]), 0, -np.inf
        while left:
            legal[options] = lowest(left)
            top = max(top, logits[index, legal[options]])
            left, options = left & left - 1, options + 1
        total = 0.0
        for option in range(options):
            total += np.exp(logits[index, legal[option]] - top)
        ply, log_total, rest = tables[row].ply, top + np.log(total), float(draws[row])
        positions[row, ply], cards[index] = tables[row], legal[0]
        for card in range(NUM_CARDS):
            log_probabilities[row, ply, card] = ILLEGAL_LOGIT
        for option in range(options):
            log_probability = max(logits[index, legal[option]] - log_total, ILLEGAL_LOGIT)
            log_probabilities[row, ply, legal[option]] = log_probability
            if rest >= 0 and log_probability > ILLEGAL_LOGIT:
                cards[index], rest = legal[option], rest - np.exp(log_probability)
    return cards
