"""Playing a batch of deals, and keeping the learner's real choices."""

from collections.abc import Sequence

import numpy as np

from whist_env.agents.base import Agent, cards_for
from whist_env.agents.network.agent import NetworkAgent
from whist_env.agents.network.features.actor import MOST_LEGAL
from whist_env.engine.legal import legal_masks
from whist_env.engine.record import TABLE, Ints, Records
from whist_env.engine.tables import Tables
from whist_training.config import Seating
from whist_training.seating import LEARNER, draw_seats, draw_trumps

# A position where the learner had more than one legal card. Seats count from the one on play.
CHOICE = np.dtype(
    [
        ("view", TABLE),
        ("hands", np.int64, 4),
        ("others", np.float32, 3),  # 1 for each other seat that a guest holds
        ("log_probabilities", np.float32, MOST_LEGAL),
        ("slot", np.int64),
        ("deal", np.int64),
        ("sign", np.float32),  # 1 for North-South, -1 for East-West
        ("to_come", np.float32),  # half of North-South's tricks minus East-West's, from here to the end
    ],
    align=True,
)


def play_batch(
    learner: NetworkAgent, guests: Sequence[Agent], seating: Seating, size: int, rng: np.random.Generator
) -> Records:
    """Play `size` deals. Returns the choices, CHOICE[n], deal by deal and in the order played."""
    tables = Tables(size, seed=int(rng.integers(2**63)), autoreset=False, illegal_move="raise")
    tables.reset(deals=draw_trumps(seating, size, rng))
    seats = draw_seats(seating, size, rng)
    for guest in guests:
        if hasattr(guest, "reseed"):
            guest.reseed(int(rng.integers(2**63)))

    plies = []
    for _ in range(52):
        on_play = seats[np.arange(size), tables.turn]
        legal = legal_masks(tables.records)
        cards = legal.argmax(axis=1)
        is_free = legal.sum(axis=1) > 1  # a forced card teaches nothing, so the network never sees it
        for number, guest in enumerate(guests):
            if len(rows := np.flatnonzero(is_free & (on_play == number))):
                cards[rows] = cards_for(guest, tables, rows)
        rows = np.flatnonzero(is_free & (on_play == LEARNER))
        choices, cards[rows] = _choose(learner, tables, seats, rows, rng)
        plies.append(choices)
        tables.step(cards)

    choices = np.concatenate(plies, dtype=CHOICE)
    choices["to_come"] += _lead(tables)[choices["deal"]]
    return choices[np.argsort(choices["deal"], kind="stable")]


def _choose(
    learner: NetworkAgent, tables: Tables, seats: Ints, rows: Ints, rng: np.random.Generator
) -> tuple[Records, Ints]:
    views, turn = tables.views(rows=rows), tables.turn[rows]
    cards, log_probabilities = learner.slot_log_probabilities(views)
    slots = (log_probabilities + rng.gumbel(size=cards.shape)).argmax(axis=1)
    clockwise = rows[:, None], (turn[:, None] + np.arange(4)) % 4
    choices = np.zeros(len(rows), CHOICE)
    choices["view"], choices["hands"] = views, tables.records["hands"][clockwise]
    choices["others"] = seats[clockwise][:, 1:] != LEARNER
    choices["log_probabilities"], choices["slot"] = log_probabilities, slots
    choices["deal"], choices["sign"] = rows, 1 - 2 * (turn % 2)
    choices["to_come"] = -_lead(tables)[rows]
    return choices, cards[np.arange(len(rows)), slots]


def _lead(tables: Tables) -> Records:
    tricks = tables.tricks
    return (tricks[:, 0] - tricks[:, 1]) / 2
