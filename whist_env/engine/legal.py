"""The legal cards and observations of many tables or views at once."""

import numpy as np
from numpy.typing import NDArray

from whist_env.cards import NUM_CARDS
from whist_env.engine.batch import forget_views, observe_tables
from whist_env.engine.bits import count, nth_lowest
from whist_env.engine.jit import kernel
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.engine.observe import write_mask
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Ints, Masks, Observation, Records
from whist_env.rules import is_short


def observations(views: Records) -> Observation:
    """What `Tables.observe` gives the seats whose views these are."""
    size = len(views)
    values, masks = np.empty((size, OBSERVATION_SIZE), np.float32), np.empty((size, NUM_CARDS), np.int8)
    observe_tables(views, np.arange(size), np.zeros(size, np.int64), values, masks, False)
    return {"observation": values, "action_mask": masks}


def recalled(views: Records, recall: str) -> Records:
    """Views, TABLE[n], as an agent with this recall may read them. The argument is not changed."""
    if is_short(recall):
        forget_views(views := views.copy())
    return views


@kernel
def legal_masks(tables: Records) -> Masks:
    """The legal cards of each seat on play, int8[n, 52]."""
    masks = np.empty((len(tables), NUM_CARDS), np.int8)
    for row in range(len(tables)):
        write_mask(tables[row], tables[row].turn, masks[row])
    return masks


@kernel
def random_cards(tables: Records, draws: NDArray[np.float64]) -> Ints:
    """A uniform legal card for each seat on play, int[n], from draws in [0, 1), float[n]."""
    cards = np.empty(len(tables), np.int64)
    for row in range(len(tables)):
        legal = legal_cards(tables[row])
        cards[row] = nth_lowest(legal, int(draws[row] * count(legal)))
    return cards
