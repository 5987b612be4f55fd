"""Who sits where at the training tables, and what is trump."""

import numpy as np

from whist_env.agents.base import Agent
from whist_env.agents.loading import load_agent
from whist_env.cards import NO_TRUMP
from whist_env.deals import Deal
from whist_env.engine.record import Ints
from whist_env.errors import AgentError
from whist_training.config import Seating

LEARNER = -1

# The seats that a guest takes: the learner's partner, its opponents, or all three.
_GUEST_SEATS = np.array([[0, 0, 1, 0], [0, 1, 0, 1], [0, 1, 1, 1], [0, 1, 1, 1]], np.bool_)


def load_guests(seating: Seating, past_self: Agent) -> list[Agent]:
    """The agents that `draw_seats` numbers: the past self, the opponents, then the strangers."""
    names = [*seating.opponents, *(seating.strangers if seating.stranger_share else [])]
    guests = [load_agent(name) for name in names]
    for name, guest in zip(names, guests, strict=True):
        if getattr(guest, "sees_hidden_cards", False):
            raise AgentError(f"{name} sees hidden cards, so only evaluation can seat it")
    return [past_self, *guests]


def draw_seats(seating: Seating, size: int, rng: np.random.Generator) -> Ints:
    """For each table's seats, LEARNER or a guest's number: int[size, 4]. North is always the learner."""
    kind = rng.random(size)
    stranger = 1 + len(seating.opponents) + rng.integers(max(len(seating.strangers), 1), size=size)
    guest = np.select(
        [kind < seating.past_share, kind < seating.past_share + seating.stranger_share],
        [0, stranger],
        LEARNER,
    )
    seats = np.where(rng.choice(_GUEST_SEATS, size), guest[:, None], LEARNER)
    if seating.opponents:
        seats[:, 1::2] = 1 + rng.integers(len(seating.opponents), size=(size, 1))
    return seats


def draw_trumps(seating: Seating, size: int, rng: np.random.Generator) -> list[Deal]:
    """For each table, a deal that fixes nothing but how trump is chosen."""
    fixed = seating.fixed_trump_share
    shares = {Deal(trump=suit): fixed / 4 for suit in range(4)}
    shares |= {
        Deal(trump=NO_TRUMP): seating.no_trump_share,
        Deal(): max(1 - fixed - seating.no_trump_share, 0),
    }
    deals = list(shares)
    return [deals[index] for index in rng.choice(len(deals), size, p=list(shares.values()))]
